repo:
  namespace: iolaus
  api: v2.0
