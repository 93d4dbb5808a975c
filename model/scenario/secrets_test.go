package scenario

import (
	"testing"

	. "github.com/onsi/gomega"

	"highwater/internal/secret"
)

const withSecrets = `# The login is hunter-1.
cluster:
  security: {protocol: SASL_SSL, users: {app: hunter-1, other: 'x''y'}}
  config: {ssl.key.password: "hunter \"2\"", min.insync.replicas: 1}
topics:
  orders: {replicas: [1, 2, 3]}
steps:
  - app: {name: a, run: ./pay --token=hunter-3 -t orders -n 1, env: {N: 1, TOPIC: orders, B: $BOOTSTRAP, ANY: &any hunter-4}}
  - app:
      name: b
      env: {N: 2, ANY: *any}
      run: |
        export PW='hunter 5'
        ./pay hunter-1
  - kill: 1
`

func hideText(g *WithT, text string) (given, hidden *Scenario) {
	given, err := Parse("a.yaml", []byte(text))
	g.Expect(err).NotTo(HaveOccurred())
	return given, given.Hide(new(secret.Set))
}

func TestHidingKeepsTheLinesAndAllThatIsJudged(t *testing.T) {
	g := NewWithT(t)
	given, hidden := hideText(g, withSecrets)
	g.Expect(hidden.Source).To(Equal(`# The login is (secret:APP_PASSWORD).
cluster:
  security: {protocol: SASL_SSL, users: {app: "(secret:APP_PASSWORD)", other: "(secret:OTHER_PASSWORD)"}}
  config: {ssl.key.password: "(secret:SSL_KEY_PASSWORD)", min.insync.replicas: 1}
topics:
  orders: {replicas: [1, 2, 3]}
steps:
  - app: {name: a, run: ./pay --token=(secret:TOKEN) -t orders -n 1, ` +
		`env: {N: "(secret:N)", TOPIC: "(secret:TOPIC)", B: $BOOTSTRAP, ANY: &any "(secret:ANY)"}}
  - app:
      name: b
      env: {N: "(secret:N_2)", ANY: *any}
      run: |
        export PW='(secret:PW)'
        ./pay (secret:APP_PASSWORD)
  - kill: 1
`))
	g.Expect(given.Cluster.Security.Users).To(HaveKeyWithValue("app", "hunter-1"))
	g.Expect(hidden.Hide(new(secret.Set))).To(Equal(hidden))
}

func TestAnySpellingOfASecretIsHiddenAndStillReads(t *testing.T) {
	for _, value := range []string{"|\n        hunter\n        more", ">-\n        hunter\n        more", `"\x68unter-1"`, "!!str hunter", "hunter\n        more"} {
		g := NewWithT(t)
		_, hidden := hideText(g, "topics: {kill: {replicas: [1]}}\nsteps:\n- kill: 1\n- app:\n    run: x\n    env:\n      PW: kill\n      A: "+value+"\n")
		g.Expect(hidden.Source).NotTo(ContainSubstring("unter"))
		_, again := hideText(g, hidden.Source)
		g.Expect(again.Topics[0].Name).To(Equal("kill"))
		g.Expect(again.Steps[1].Action.(App).Env).To(Equal(map[string]string{"A": "(secret:A)", "PW": "(secret:PW)"}))
	}
}

func TestAnErrorQuotesNoSecret(t *testing.T) {
	_, err := Parse("a.yaml", []byte("steps: [{app: {run: x, env: PW=hunter2}}]"))
	NewWithT(t).Expect(err).To(MatchError(HaveSuffix(`not "PW=(secret:PW)"`)))
}

func TestAReplayTakesItsSecretsBackAndNamesThoseItLacks(t *testing.T) {
	g := NewWithT(t)
	given, hidden := hideText(g, withSecrets)
	values := map[string]string{"APP_PASSWORD": "hunter-1", "OTHER_PASSWORD": "x'y", "SSL_KEY_PASSWORD": `hunter "2"`, "N": "1", "N_2": "2", "TOPIC": "orders"}
	lookUp := func(name string) string { return values[name] }
	_, err := hidden.Reveal(lookUp)
	g.Expect(err).To(MatchError(HaveSuffix(": set ANY, PW, TOKEN")))
	values["ANY"], values["PW"], values["TOKEN"] = "hunter-4", "hunter 5", "hunter-3"
	revealed, err := hidden.Reveal(lookUp)
	g.Expect(string(Marshal(revealed)), err).To(Equal(string(Marshal(given))))
	values["APP_PASSWORD"] = "a\nb"
	_, err = hidden.Reveal(lookUp)
	g.Expect(err).To(MatchError(ContainSubstring("the password of app must have")))
}
