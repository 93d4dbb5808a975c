package launch

import "context"

// SiteSpec is WorkspaceSpec, as the workload's live test names it.
type SiteSpec = WorkspaceSpec

// NewSite is NewWorkspace, as the workload's live test names it.
func (l *Launcher) NewSite(ctx context.Context, spec SiteSpec) (*Workspace, error) {
	return l.NewWorkspace(ctx, spec)
}
