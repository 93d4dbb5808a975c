package manifest

import (
	"maps"
	"regexp"
	"slices"
	"strings"

	"highwater/internal/input"
	"highwater/internal/text"
)

// choose returns the members of one cluster, among those that Compose would start. Active has the profiles that .env turns on.
func (d *Definition) choose(members []member, active string) ([]member, error) {
	members, err := d.started(members, strings.Split(active, ","))
	if err != nil {
		return nil, err
	}
	clusters := clustersOf(members)
	var names []string
	for _, cluster := range clusters {
		if slices.ContainsFunc(cluster, func(m member) bool { return m.Name == d.Choice }) {
			d.chosen = true
			return cluster, nil
		}
		names = append(names, cluster[0].Name)
	}
	if at := members[0].at; len(clusters) > 1 {
		return nil, input.Errorf(at.File, at.Line, "this file has %d clusters, which share no controller and no ZooKeeper: choose one with --cluster and a service of it: %s",
			len(clusters), text.List(names, 8))
	}
	return members, nil
}

// started leaves out the members whose profiles are off. If all have one, and there is only one, that is taken.
func (d *Definition) started(members []member, active []string) ([]member, error) {
	all := map[string]bool{}
	for _, m := range members {
		for _, profile := range m.Profiles {
			all[profile] = true
		}
	}
	if named := slices.IndexFunc(members, func(m member) bool { return m.Name == d.Choice }); all[d.Choice] {
		d.chosen, active = true, []string{d.Choice}
	} else if named >= 0 && members[named].Profiles != nil {
		active = members[named].Profiles[:1]
	}
	on := slices.DeleteFunc(slices.Clone(members), func(m member) bool { return !m.HasProfile(active) })
	profiles := text.List(slices.Sorted(maps.Keys(all)), 8)
	switch at := members[0].at; {
	case len(on) == 0 && len(all) == 1:
		return members, nil
	case len(on) == 0:
		return nil, input.Errorf(at.File, at.Line, "each node here needs a profile: choose one with --cluster: %s", profiles)
	case len(on) < len(members):
		d.assumef("The nodes of the profiles that are off are left out. --cluster turns on one of these: %s.", profiles)
	}
	return on, nil
}

var (
	// peerSettings name what the nodes of one cluster share.
	peerSettings = []string{"controller.quorum.voters", "controller.quorum.bootstrap.servers", "zookeeper.connect"}
	ownHost      = regexp.MustCompile(`^(localhost|127\.0\.0\.1|0\.0\.0\.0):`)
)

// peers returns the addresses of a member's controllers, or those of its ZooKeeper with the path under which the cluster is kept.
func (m member) peers() (addresses []string) {
	for _, setting := range peerSettings {
		hosts, path, _ := strings.Cut(m.values[setting], "/")
		for address := range strings.SplitSeq(hosts, ",") {
			if address = strings.TrimSpace(address[strings.Index(address, "@")+1:]); ownHost.MatchString(address) && m.NetworkMode != "host" {
				address = m.Name + address
			}
			if address != "" {
				addresses = append(addresses, address+"/"+path)
			}
		}
	}
	return addresses
}

// clustersOf groups the members that share a peer. One that names none goes with the first cluster.
func clustersOf(members []member) (clusters [][]member) {
	parent := map[string]string{}
	find := func(address string) string {
		for parent[address] != "" {
			address = parent[address]
		}
		return address
	}
	for _, m := range members {
		peers := m.peers()
		for _, peer := range peers {
			if root, other := find(peers[0]), find(peer); root != other {
				parent[other] = root
			}
		}
	}
	index := map[string]int{}
	var loose []member
	for _, m := range members {
		peers := m.peers()
		if peers == nil {
			loose = append(loose, m)
			continue
		}
		root := find(peers[0])
		if _, known := index[root]; !known {
			index[root], clusters = len(clusters), append(clusters, nil)
		}
		clusters[index[root]] = append(clusters[index[root]], m)
	}
	if clusters == nil {
		return [][]member{loose}
	}
	clusters[0] = append(clusters[0], loose...)
	return clusters
}
