"""What changes a workspace: publishing, the gates, the promotion log, policies, mirrors and `gc`."""
