# The bridge ships in the operator's image, so whatever sets that image sets this annotation too.
images:
- kind: Deployment
  path: spec/template/metadata/annotations/leaseguard.io\/bridge-image
