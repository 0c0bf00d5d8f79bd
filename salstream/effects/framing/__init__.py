"""Where a crop's window goes, and what it shows.

A file is planned ahead: `subjects` → `tracking` → `path` → `keyframes`, run shot by shot in
`planner`, give a `plan` that `render` draws. A live source has no future, and uses `follow`.
"""
