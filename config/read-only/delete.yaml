$patch: delete
kind: any
metadata:
  name: any
