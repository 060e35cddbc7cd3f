# Actions are pinned by commit; this keeps the pins current.
version: 2
updates:
  - package-ecosystem: github-actions
    directories: [/, /ci]
    schedule:
      interval: monthly
    cooldown:
      default-days: 7
    groups:
      actions:
        patterns: ["*"]
