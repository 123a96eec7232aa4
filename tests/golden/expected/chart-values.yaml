image: {repository: kube-inventory, tag: '', digest: '', pullPolicy: IfNotPresent}
imagePullSecrets: []
replicas: 1
config: {}
profileManifests: {}
watchTimeout: 120
staleAfter: 300
logLevel: info
listenAddress: ''
port: 9781
api: {enabled: true, maxSimulations: 2, simulationTimeout: 20}
web:
  public: false
  tlsSecret: ''
  clientCaSecret: ''
  clientAllowedSans: []
  basicAuthUsers: {}
rbac:
  create: true
  optionalKinds: {resourceslices: true, resourceclaims: true, resourceclaimtemplates: true, deviceclasses: true, devicetaintrules: true, bindrequests: true, gpuclasses: true, kueue: true, podgroups: true,
    persistentvolumes: true, csistoragecapacities: true, persistentvolumeclaims: true, storageclasses: true, csinodes: true, csidrivers: true, volumeattachments: true, namespaces: true, resourcequotas: true,
    limitranges: true, runtimeclasses: true, priorityclasses: true, workloads: true, horizontalpodautoscalers: true, scaledobjects: true, poddisruptionbudgets: true, karpenter: true, clusterAutoscaler: true}
serviceAccount:
  create: true
  name: ''
  annotations: {}
resources:
  requests: {cpu: 100m, memory: 192Mi}
  limits: {memory: 512Mi}
podSecurityContext:
  runAsNonRoot: true
  seccompProfile: {type: RuntimeDefault}
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities:
    drop: [ALL]
fullnameOverride: ''
commonLabels: {}
podLabels: {}
podAnnotations: {}
priorityClassName: ''
nodeSelector: {kubernetes.io/os: linux}
tolerations: []
affinity: {}
service:
  annotations: {}
serviceMonitor:
  enabled: false
  labels: {}
  interval: 30s
  scrapeTimeout: 20s
  relabelings: []
  metricRelabelings: []
  tlsConfig: {}
  basicAuth: {}
prometheusRule:
  enabled: false
  labels: {}
  alertLabels: {}
  runbookUrl: ''
  recordingRules: true
alerts:
  KubeInventoryNegativeQuantity: {enabled: true, for: 5m, severity: warning}
  KubeInventoryGpuAllocatableAboveCapacity: {enabled: true, for: 10m, severity: warning}
  KubeInventoryNodeOvercommitted: {enabled: true, for: 15m, severity: warning}
  KubeInventoryGpuUnhealthy: {enabled: true, for: 20m, severity: warning}
  KubeInventoryGpuNotAdvertised: {enabled: true, for: 25m, severity: warning}
  KubeInventoryGpuNodeNotReady: {enabled: true, for: 25m, severity: warning}
  KubeInventoryGpuRequestUnserved: {enabled: true, for: 30m, severity: warning}
  KubeInventoryGpuGroupOversubscribed: {enabled: true, for: 15m, severity: warning}
  KubeInventoryGpuPoolOverLimit: {enabled: true, for: 30m, severity: warning}
  KubeInventoryGpuPoolInBackoff: {enabled: true, for: 30m, severity: warning}
  KubeInventoryGpuPoolNearLimit: {enabled: true, for: 1h, severity: warning, threshold: 0.9}
  KubeInventoryClampFlapping: {enabled: true, for: 5m, severity: warning, threshold: 3}
  KubeInventoryHardwareRejected: {enabled: true, for: 30m, severity: warning}
  KubeInventoryShapeCapacityDropped: {enabled: false, for: 15m, severity: warning, threshold: 0.1}
  KubeInventoryPodsPending: {enabled: true, for: 15m, severity: warning, threshold: 45}
  KubeInventoryAdmittedWithoutRoom: {enabled: true, for: 20m, severity: warning}
  KubeInventoryNeverAdmitted: {enabled: true, for: 30m, severity: warning}
  KubeInventoryQuotaWithoutNodes: {enabled: true, for: 1h, severity: warning}
  KubeInventoryGpusIdleForQuota: {enabled: true, for: 15m, severity: warning, threshold: 45}
  KubeInventoryLossNotSurvived: {enabled: true, for: 30m, severity: warning}
  KubeInventoryBudgetBlocksDrains: {enabled: true, for: 6h, severity: warning}
  KubeInventoryProfileDoesNotFit: {enabled: true, for: 30m, severity: warning}
  KubeInventoryProfileUnmatched: {enabled: true, for: 30m, severity: warning}
  KubeInventoryFailureDomainUnmatched: {enabled: true, for: 30m, severity: warning}
  KubeInventoryStorageNearlyFull: {enabled: true, for: 30m, severity: warning, threshold: 0.9}
  KubeInventoryGpuTypeFillingUp: {enabled: false, for: 6h, severity: info, threshold: 14}
  KubeInventoryGpusHeldIdle: {enabled: false, for: 15m, severity: info, threshold: 6}
  KubeInventoryDown: {enabled: true, for: 10m, severity: critical}
  KubeInventoryNotSynced: {enabled: true, for: 15m, severity: warning}
  KubeInventoryStale: {enabled: true, for: 5m, severity: warning}
  KubeInventoryForbidden: {enabled: true, for: 15m, severity: warning}
  KubeInventoryConfigReloadFailed: {enabled: true, for: 10m, severity: warning}
  KubeInventoryMetricsLeftOut: {enabled: true, for: 15m, severity: warning}
  KubeInventoryInvalidObjects: {enabled: true, for: 30m, severity: info}
dashboards:
  enabled: false
  namespace: ''
  labels: {grafana_dashboard: '1'}
  annotations: {}
networkPolicy:
  enabled: false
  from: []
  egress:
  - ports:
    - {protocol: TCP, port: 443}
    - {protocol: TCP, port: 6443}
    - {protocol: TCP, port: 53}
    - {protocol: UDP, port: 53}
podDisruptionBudget: {enabled: false, maxUnavailable: 1}
