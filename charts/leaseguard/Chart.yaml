# Generated from config/ by `make generate`. Do not edit.
apiVersion: v2
appVersion: 0.1.0
description: Keeps Kubernetes controllers leading.
kubeVersion: '>= 1.30.0-0'
name: leaseguard
version: 0.1.0
