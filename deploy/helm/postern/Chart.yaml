apiVersion: v2
name: postern
description: A self-hosted, multi-tenant gateway for the A2A protocol
type: application
# Both are Postern's version.
version: 0.2.0
appVersion: 0.2.0
kubeVersion: ">=1.27.0-0"
