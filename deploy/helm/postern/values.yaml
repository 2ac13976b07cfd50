# docs/deploy.md has the steps.

# Where callers reach the default tenant, such as https://agents.example.com. By default, the Service's address.
publicUrl: ""

# A Secret with the keys database-url, master-key and admin-token; during a rotation, spare-master-key too.
existingSecret: postern

# Takes the database's URL from another Secret, such as a PostgreSQL operator's: {name: postern-app, key: uri}.
databaseUrlFrom: {}

image:
  # An image that deploy/Dockerfile has built.
  repository: postern
  # By default, the chart's appVersion.
  tag: ""
  pullPolicy: IfNotPresent
imagePullSecrets: []

# Each takes 18 connections to PostgreSQL.
replicas: 2

# The settings of docs/configuration.md. They go into a ConfigMap, so give those with a secret in extraEnv.
config:
  log:
    format: json

# "[::]" in an IPv6 cluster.
listenAddress: 0.0.0.0
containerPort: 7700

service:
  type: ClusterIP
  port: 80
  annotations: {}

ingress:
  enabled: false
  className: ""
  # For the controller's timeouts, buffering and size of bodies: see "The proxy" in docs/deploy.md.
  annotations: {}
  # The host names of other tenants. That of publicUrl is always routed.
  extraHosts: []
  # A certificate for all the hosts.
  tlsSecret: ""

metrics:
  # The port asks for no key. It has a Service of its own, which is never published outside the cluster.
  enabled: false
  port: 9464
  serviceMonitor:
    # Needs the Prometheus Operator, and turns the metrics on.
    enabled: false
    interval: 30s
    labels: {}

disruptionBudget:
  enabled: true
  maxUnavailable: 1

# How long a stopping pod goes on taking connections, while the cluster stops routing to it.
preStopSeconds: 5

# How long a start may take. The first start of a new release may have to upgrade the database.
startupSeconds: 1800

resources:
  requests:
    cpu: 250m
    memory: 1Gi
  limits:
    # Fits the default byte limits and the search model: see "Memory" in docs/operations.md.
    memory: 3Gi

# The image's user. Set the ids to null where the cluster assigns them.
podSecurityContext:
  runAsNonRoot: true
  runAsUser: 10001
  runAsGroup: 10001
  fsGroup: 10001
  seccompProfile:
    type: RuntimeDefault

# As in a pod's spec: for OTEL_* variables, say, or a certificate authority's file.
extraEnv: []
extraVolumes: []
extraVolumeMounts: []

serviceAccountName: ""
podAnnotations: {}
podLabels: {}
priorityClassName: ""
nodeSelector: {}
tolerations: []
# By default, replicas prefer different nodes.
affinity: {}
