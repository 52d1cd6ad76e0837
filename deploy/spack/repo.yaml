repo:
  namespace: lull
