repo:
  namespace: iolaus
