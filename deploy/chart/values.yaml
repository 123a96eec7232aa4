image:
  # No image is published: build the Dockerfile, push it, and name it here.
  repository: kube-inventory
  # Default: the chart's appVersion.
  tag: ""
  # sha256:... Wins over the tag.
  digest: ""
  pullPolicy: IfNotPresent
imagePullSecrets: []

# Replicas need no leader, and the rules and dashboards never add them together.
replicas: 1

# The exporter's config file: profiles, failureDomains, hardware and so on. Running pods take up a
# change within about a minute, and keep the last good config if it is bad.
config: {}
# File name: text. They are put beside the config file, for a profile's `manifest`.
profileManifests: {}

# Seconds after which a watch is renewed.
watchTimeout: 120
# Seconds without word from the API server after which figures are marked stale.
staleAfter: 300
logLevel: info
# An IPv4 or IPv6 address. Empty: every address of the pod.
listenAddress: ""
port: 9781

# The JSON API, and simulations. `web` says who may use them.
api:
  enabled: true
  maxSimulations: 2
  # Seconds after which a simulation is ended.
  simulationTimeout: 20

# TLS and authentication for /metrics, the page and the API. Probes stay open.
# Rotation needs no restart.
web:
  # The page and the API name pods. With no password or client certificate they answer only
  # `kubectl port-forward`. true opens them to whoever reaches the port.
  public: false
  # A Secret with tls.crt and tls.key, as cert-manager writes it. Turns TLS on.
  tlsSecret: ""
  # A Secret with ca.crt. Clients must then show a certificate that this CA signed.
  clientCaSecret: ""
  # If not empty, that certificate must carry one of these names.
  clientAllowedSans: []
  # User name: bcrypt hash, from `htpasswd -nBC 10 USER`.
  basicAuthUsers: {}

rbac:
  create: true
  # Nodes and pods are always read. A kind switched off here is left out of the figures, and
  # marks the counts that need it.
  optionalKinds:
    resourceslices: true
    resourceclaims: true
    resourceclaimtemplates: true
    deviceclasses: true
    devicetaintrules: true
    bindrequests: true
    gpuclasses: true
    kueue: true
    podgroups: true
    persistentvolumes: true
    csistoragecapacities: true
    persistentvolumeclaims: true
    storageclasses: true
    csinodes: true
    csidrivers: true
    volumeattachments: true
    namespaces: true
    resourcequotas: true
    limitranges: true
    runtimeclasses: true
    priorityclasses: true
    workloads: true
    horizontalpodautoscalers: true
    scaledobjects: true
    poddisruptionbudgets: true
    karpenter: true
    clusterAutoscaler: true

serviceAccount:
  create: true
  # Default: the name of the other objects.
  name: ""
  annotations: {}

# See docs/performance.md for the memory that a cluster of your size needs.
resources:
  requests:
    cpu: 100m
    memory: 192Mi
  limits:
    memory: 512Mi

# The image sets a numeric user. None is set here, so that OpenShift can assign its own.
podSecurityContext:
  runAsNonRoot: true
  seccompProfile:
    type: RuntimeDefault
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities:
    drop: [ALL]

fullnameOverride: ""
# Added to every object.
commonLabels: {}
podLabels: {}
podAnnotations: {}
priorityClassName: ""
nodeSelector:
  kubernetes.io/os: linux
tolerations: []
# Default: replicas prefer different nodes.
affinity: {}

service:
  annotations: {}

serviceMonitor:
  enabled: false
  # What your Prometheus selects on. For kube-prometheus-stack: {release: ITS_RELEASE_NAME}
  labels: {}
  interval: 30s
  scrapeTimeout: 20s
  # These four go to the ServiceMonitor's endpoint as they are.
  relabelings: []
  metricRelabelings: []
  tlsConfig: {}
  basicAuth: {}

prometheusRule:
  enabled: false
  # What your Prometheus selects on. For kube-prometheus-stack: {release: ITS_RELEASE_NAME}
  labels: {}
  # Added to every alert, for routing. A label that some alert has already, such as group, is refused.
  # If you set namespace, pool, queue or the like, an alert keeps its own as exported_namespace and so on.
  alertLabels: {}
  # Where your copy of docs/alerts.md can be read. Gives each alert a runbook_url.
  runbookUrl: ""
  recordingRules: true

# docs/alerts.md explains each alert. Where one cause meets several, the first in this list fires
# and holds back the others, which is why their waits grow.
alerts:
  KubeInventoryNegativeQuantity: {enabled: true, for: 5m, severity: warning}
  KubeInventoryGpuAllocatableAboveCapacity: {enabled: true, for: 10m, severity: warning}
  KubeInventoryNodeOvercommitted: {enabled: true, for: 15m, severity: warning}
  KubeInventoryGpuUnhealthy: {enabled: true, for: 20m, severity: warning}
  # Longer than a new node takes to install its driver.
  KubeInventoryGpuNotAdvertised: {enabled: true, for: 25m, severity: warning}
  # As long, since a new node may be tainted until then.
  KubeInventoryGpuNodeNotReady: {enabled: true, for: 25m, severity: warning}
  KubeInventoryGpuRequestUnserved: {enabled: true, for: 30m, severity: warning}
  KubeInventoryGpuGroupOversubscribed: {enabled: true, for: 15m, severity: warning}
  KubeInventoryGpuPoolOverLimit: {enabled: true, for: 30m, severity: warning}
  # Longer than a first backoff and the 20 minutes for which it is remembered.
  KubeInventoryGpuPoolInBackoff: {enabled: true, for: 30m, severity: warning}
  # threshold: the share of any of the pool's limits.
  KubeInventoryGpuPoolNearLimit: {enabled: true, for: 1h, severity: warning, threshold: 0.9}
  # threshold: quarter hours, of the last 8, in which a clamp ended. One burst can span 2.
  KubeInventoryClampFlapping: {enabled: true, for: 5m, severity: warning, threshold: 3}
  KubeInventoryHardwareRejected: {enabled: true, for: 30m, severity: warning}
  # Off, because an autoscaler shrinks shapes on purpose. threshold: the share of GPUs lost.
  KubeInventoryShapeCapacityDropped: {enabled: false, for: 15m, severity: warning, threshold: 0.1}
  # threshold: the minutes since the oldest pod was created. The wait spares one that a queue has
  # only now let go.
  KubeInventoryPodsPending: {enabled: true, for: 15m, severity: warning, threshold: 45}
  # These four need Kueue. Its own time-out evicts a Workload that is not ready after 30 minutes.
  KubeInventoryAdmittedWithoutRoom: {enabled: true, for: 20m, severity: warning}
  KubeInventoryNeverAdmitted: {enabled: true, for: 30m, severity: warning}
  KubeInventoryQuotaWithoutNodes: {enabled: true, for: 1h, severity: warning}
  # threshold: the minutes that the Workload has waited. The GPUs must be free throughout `for`.
  KubeInventoryGpusIdleForQuota: {enabled: true, for: 15m, severity: warning, threshold: 45}
  # Needs config.failureDomains.
  KubeInventoryLossNotSurvived: {enabled: true, for: 30m, severity: warning}
  KubeInventoryBudgetBlocksDrains: {enabled: true, for: 6h, severity: warning}
  KubeInventoryProfileDoesNotFit: {enabled: true, for: 30m, severity: warning}
  KubeInventoryProfileUnmatched: {enabled: true, for: 30m, severity: warning}
  KubeInventoryFailureDomainUnmatched: {enabled: true, for: 30m, severity: warning}
  # threshold: the share of the class that volumes have claimed.
  KubeInventoryStorageNearlyFull: {enabled: true, for: 30m, severity: warning, threshold: 0.9}
  # These two are off, as they are matters for a weekly review. Both need recordingRules.
  # threshold: the days that are left.
  KubeInventoryGpuTypeFillingUp: {enabled: false, for: 6h, severity: info, threshold: 14}
  # threshold: the hours without work. Needs dcgm-exporter's or AMD's series.
  KubeInventoryGpusHeldIdle: {enabled: false, for: 15m, severity: info, threshold: 6}
  KubeInventoryDown: {enabled: true, for: 10m, severity: critical}
  KubeInventoryNotSynced: {enabled: true, for: 15m, severity: warning}
  KubeInventoryStale: {enabled: true, for: 5m, severity: warning}
  KubeInventoryForbidden: {enabled: true, for: 15m, severity: warning}
  KubeInventoryConfigReloadFailed: {enabled: true, for: 10m, severity: warning}
  # Longer than the 10 minutes over which it counts, so that a single failure raises nothing.
  KubeInventoryMetricsLeftOut: {enabled: true, for: 15m, severity: warning}
  KubeInventoryInvalidObjects: {enabled: true, for: 30m, severity: info}

# One ConfigMap per dashboard, for Grafana's sidecar.
dashboards:
  enabled: false
  # Default: the release's namespace.
  namespace: ""
  labels:
    grafana_dashboard: "1"
  # For example {grafana_folder: Capacity}
  annotations: {}

networkPolicy:
  enabled: false
  # NetworkPolicy peers that may reach the port. Empty: any.
  from: []
  # The API server has no selector, so it is matched by its usual ports. Some clouds name it by DNS.
  egress:
    - ports:
        - {protocol: TCP, port: 443}
        - {protocol: TCP, port: 6443}
        - {protocol: TCP, port: 53}
        - {protocol: UDP, port: 53}

podDisruptionBudget:
  enabled: false
  maxUnavailable: 1
