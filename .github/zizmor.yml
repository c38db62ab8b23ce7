rules:
  # actionlint 1.7.12 refuses `uses: $/…`. With `./…` it checks each call's inputs and secrets.
  self-repository:
    disable: true
