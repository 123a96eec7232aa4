# Generated from deploy/chart by `python -m deploy.render`. Change it there.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: kube-inventory
  labels:
    app.kubernetes.io/instance: kube-inventory
    app.kubernetes.io/name: kube-inventory
    app.kubernetes.io/version: 0.3.0
rules:
- apiGroups:
  - ''
  resources:
  - nodes
  - pods
  verbs:
  - list
  - watch
- apiGroups:
  - resource.k8s.io
  resources:
  - resourceslices
  verbs:
  - list
  - watch
- apiGroups:
  - resource.k8s.io
  resources:
  - resourceclaims
  verbs:
  - list
  - watch
- apiGroups:
  - resource.k8s.io
  resources:
  - resourceclaimtemplates
  verbs:
  - list
  - watch
- apiGroups:
  - resource.k8s.io
  resources:
  - deviceclasses
  verbs:
  - list
  - watch
- apiGroups:
  - resource.k8s.io
  resources:
  - devicetaintrules
  verbs:
  - list
  - watch
- apiGroups:
  - scheduling.run.ai
  resources:
  - bindrequests
  verbs:
  - list
  - watch
- apiGroups:
  - cozystack.io
  resources:
  - gpuclasses
  verbs:
  - list
  - watch
- apiGroups:
  - kueue.x-k8s.io
  resources:
  - clusterqueues
  verbs:
  - list
  - watch
- apiGroups:
  - kueue.x-k8s.io
  resources:
  - cohorts
  verbs:
  - list
  - watch
- apiGroups:
  - kueue.x-k8s.io
  resources:
  - localqueues
  verbs:
  - list
  - watch
- apiGroups:
  - kueue.x-k8s.io
  resources:
  - resourceflavors
  verbs:
  - list
  - watch
- apiGroups:
  - kueue.x-k8s.io
  resources:
  - topologies
  verbs:
  - list
  - watch
- apiGroups:
  - kueue.x-k8s.io
  resources:
  - workloads
  verbs:
  - list
  - watch
- apiGroups:
  - scheduling.k8s.io
  resources:
  - podgroups
  verbs:
  - list
  - watch
- apiGroups:
  - scheduling.volcano.sh
  resources:
  - podgroups
  verbs:
  - list
  - watch
- apiGroups:
  - scheduling.run.ai
  resources:
  - podgroups
  verbs:
  - list
  - watch
- apiGroups:
  - ''
  resources:
  - persistentvolumes
  verbs:
  - list
  - watch
- apiGroups:
  - storage.k8s.io
  resources:
  - csistoragecapacities
  verbs:
  - list
  - watch
- apiGroups:
  - ''
  resources:
  - persistentvolumeclaims
  verbs:
  - list
  - watch
- apiGroups:
  - storage.k8s.io
  resources:
  - storageclasses
  verbs:
  - list
  - watch
- apiGroups:
  - storage.k8s.io
  resources:
  - csinodes
  verbs:
  - list
  - watch
- apiGroups:
  - storage.k8s.io
  resources:
  - csidrivers
  verbs:
  - list
  - watch
- apiGroups:
  - storage.k8s.io
  resources:
  - volumeattachments
  verbs:
  - list
  - watch
- apiGroups:
  - ''
  resources:
  - namespaces
  verbs:
  - list
  - watch
- apiGroups:
  - ''
  resources:
  - resourcequotas
  verbs:
  - list
  - watch
- apiGroups:
  - ''
  resources:
  - limitranges
  verbs:
  - list
  - watch
- apiGroups:
  - node.k8s.io
  resources:
  - runtimeclasses
  verbs:
  - list
  - watch
- apiGroups:
  - scheduling.k8s.io
  resources:
  - priorityclasses
  verbs:
  - list
  - watch
- apiGroups:
  - apps
  resources:
  - deployments
  verbs:
  - list
  - watch
- apiGroups:
  - apps
  resources:
  - statefulsets
  verbs:
  - list
  - watch
- apiGroups:
  - apps
  resources:
  - daemonsets
  verbs:
  - list
  - watch
- apiGroups:
  - batch
  resources:
  - jobs
  verbs:
  - list
  - watch
- apiGroups:
  - autoscaling
  resources:
  - horizontalpodautoscalers
  verbs:
  - list
  - watch
- apiGroups:
  - keda.sh
  resources:
  - scaledobjects
  verbs:
  - list
  - watch
- apiGroups:
  - policy
  resources:
  - poddisruptionbudgets
  verbs:
  - list
  - watch
- apiGroups:
  - karpenter.sh
  resources:
  - nodepools
  verbs:
  - list
  - watch
- apiGroups:
  - karpenter.sh
  resources:
  - nodeclaims
  verbs:
  - list
  - watch
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: kube-inventory
  labels:
    app.kubernetes.io/instance: kube-inventory
    app.kubernetes.io/name: kube-inventory
    app.kubernetes.io/version: 0.3.0
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: kube-inventory
subjects:
- kind: ServiceAccount
  name: kube-inventory
  namespace: kube-inventory
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: kube-inventory
  namespace: kube-inventory
  labels:
    app.kubernetes.io/instance: kube-inventory
    app.kubernetes.io/name: kube-inventory
    app.kubernetes.io/version: 0.3.0
spec:
  replicas: 1
  strategy:
    rollingUpdate:
      maxSurge: 1
      maxUnavailable: 0
  selector:
    matchLabels:
      app.kubernetes.io/name: kube-inventory
      app.kubernetes.io/instance: kube-inventory
  template:
    metadata:
      labels:
        app.kubernetes.io/instance: kube-inventory
        app.kubernetes.io/name: kube-inventory
        app.kubernetes.io/version: 0.3.0
    spec:
      serviceAccountName: kube-inventory
      automountServiceAccountToken: true
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        seccompProfile:
          type: RuntimeDefault
      nodeSelector:
        kubernetes.io/os: linux
      affinity:
        podAntiAffinity:
          preferredDuringSchedulingIgnoredDuringExecution:
          - weight: 100
            podAffinityTerm:
              topologyKey: kubernetes.io/hostname
              labelSelector:
                matchLabels:
                  app.kubernetes.io/name: kube-inventory
                  app.kubernetes.io/instance: kube-inventory
      containers:
      - name: kube-inventory
        image: kube-inventory:0.3.0
        imagePullPolicy: IfNotPresent
        args:
        - serve
        - --listen=:9781
        - --config=/etc/kube-inventory/config/config.yaml
        - --watch-timeout=120
        - --stale-after=300
        - --log-level=info
        - --max-simulations=2
        - --simulation-timeout=20
        ports:
        - name: metrics
          containerPort: 9781
        startupProbe:
          httpGet:
            path: /healthz
            port: metrics
            scheme: HTTP
          periodSeconds: 2
          timeoutSeconds: 2
          failureThreshold: 60
        livenessProbe:
          httpGet:
            path: /healthz
            port: metrics
            scheme: HTTP
          periodSeconds: 20
          timeoutSeconds: 10
        readinessProbe:
          httpGet:
            path: /readyz
            port: metrics
            scheme: HTTP
          periodSeconds: 5
          timeoutSeconds: 5
        resources:
          limits:
            memory: 512Mi
          requests:
            cpu: 100m
            memory: 192Mi
        securityContext:
          allowPrivilegeEscalation: false
          capabilities:
            drop:
            - ALL
          readOnlyRootFilesystem: true
        volumeMounts:
        - name: config
          mountPath: /etc/kube-inventory/config
          readOnly: true
        - name: tmp
          mountPath: /tmp
      volumes:
      - name: config
        configMap:
          name: kube-inventory
      - name: tmp
        emptyDir:
          medium: Memory
          sizeLimit: 8Mi
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: kube-inventory-configmaps
  namespace: kube-system
  labels:
    app.kubernetes.io/instance: kube-inventory
    app.kubernetes.io/name: kube-inventory
    app.kubernetes.io/version: 0.3.0
rules:
- apiGroups:
  - ''
  resourceNames:
  - cluster-autoscaler-status
  resources:
  - configmaps
  verbs:
  - list
  - watch
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: kube-inventory-configmaps
  namespace: kube-system
  labels:
    app.kubernetes.io/instance: kube-inventory
    app.kubernetes.io/name: kube-inventory
    app.kubernetes.io/version: 0.3.0
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: kube-inventory-configmaps
subjects:
- kind: ServiceAccount
  name: kube-inventory
  namespace: kube-inventory
---
apiVersion: v1
kind: Service
metadata:
  name: kube-inventory
  namespace: kube-inventory
  labels:
    app.kubernetes.io/instance: kube-inventory
    app.kubernetes.io/name: kube-inventory
    app.kubernetes.io/version: 0.3.0
spec:
  selector:
    app.kubernetes.io/name: kube-inventory
    app.kubernetes.io/instance: kube-inventory
  ports:
  - name: metrics
    port: 9781
    targetPort: metrics
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: kube-inventory
  namespace: kube-inventory
  labels:
    app.kubernetes.io/instance: kube-inventory
    app.kubernetes.io/name: kube-inventory
    app.kubernetes.io/version: 0.3.0
automountServiceAccountToken: false
