rules:
  unpinned-uses:
    config:
      policies:
        # The examples follow this Action's own `v1`. Every other action is pinned to a commit.
        OWNER/kappa-gate/*: ref-pin
        "*": hash-pin
