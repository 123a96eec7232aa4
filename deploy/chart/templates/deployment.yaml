{{- $name := include "kube-inventory.fullname" . }}
{{- $webConfig := include "kube-inventory.webConfig" . }}
{{- $scheme := include "kube-inventory.scheme" . | upper }}
{{- /* A running exporter follows a new config, users and certificates, but never turns authentication off. */}}
{{- $restartOn := list (empty .Values.web.basicAuthUsers) (empty .Values.web.clientAllowedSans) | toJson | sha256sum }}
apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "kube-inventory.metadata" (list . dict) | nindent 2 }}
spec:
  replicas: {{ .Values.replicas }}
  strategy:
    # The old pod serves until the new one has synced, so a rollout leaves no gap in the series.
    rollingUpdate: {maxSurge: 1, maxUnavailable: 0}
  selector:
    matchLabels:
      {{- include "kube-inventory.selectorLabels" . | nindent 6 }}
  template:
    metadata:
      labels:
        {{- include "kube-inventory.labels" (list . .Values.podLabels) | nindent 8 }}
      annotations:
        {{- merge (dict "checksum/config" $restartOn) .Values.podAnnotations | toYaml | nindent 8 }}
    spec:
      serviceAccountName: {{ include "kube-inventory.serviceAccountName" . }}
      automountServiceAccountToken: true
      # Service links would set KUBE_INVENTORY_* variables, which is where flags are read from.
      enableServiceLinks: false
      securityContext:
        {{- toYaml .Values.podSecurityContext | nindent 8 }}
      {{- range $key := list "imagePullSecrets" "priorityClassName" "nodeSelector" "tolerations" "affinity" }}
      {{- with get $.Values $key }}
      {{- dict $key . | toYaml | nindent 6 }}
      {{- end }}
      {{- end }}
      {{- if not .Values.affinity }}
      affinity:
        podAntiAffinity:
          preferredDuringSchedulingIgnoredDuringExecution:
            - weight: 100
              podAffinityTerm:
                topologyKey: kubernetes.io/hostname
                labelSelector:
                  matchLabels:
                    {{- include "kube-inventory.selectorLabels" . | nindent 20 }}
      {{- end }}
      containers:
        - name: kube-inventory
          image: {{ include "kube-inventory.image" . | quote }}
          imagePullPolicy: {{ .Values.image.pullPolicy }}
          args:
            - serve
            - "--listen={{ include "kube-inventory.listen" . }}"
            - --config=/etc/kube-inventory/config/config.yaml
            - --watch-timeout={{ int .Values.watchTimeout }}
            - --stale-after={{ int .Values.staleAfter }}
            - --log-level={{ .Values.logLevel }}
            {{- with .Values.api }}
            {{- if .enabled }}
            - --max-simulations={{ int .maxSimulations }}
            - --simulation-timeout={{ int .simulationTimeout }}
            {{- else }}
            - --no-api
            {{- end }}
            {{- end }}
            {{- if .Values.web.public }}
            - --public
            {{- end }}
            {{- if $webConfig }}
            - --web-config=/etc/kube-inventory/web/web.yaml
            {{- end }}
          ports:
            - {name: metrics, containerPort: {{ .Values.port }}}
          startupProbe:
            httpGet: {path: /healthz, port: metrics, scheme: {{ $scheme }}}
            periodSeconds: 2
            timeoutSeconds: 2
            failureThreshold: 60
          livenessProbe:
            httpGet: {path: /healthz, port: metrics, scheme: {{ $scheme }}}
            periodSeconds: 20
            timeoutSeconds: 10
          readinessProbe:
            httpGet: {path: /readyz, port: metrics, scheme: {{ $scheme }}}
            periodSeconds: 5
            timeoutSeconds: 5
          resources:
            {{- toYaml .Values.resources | nindent 12 }}
          securityContext:
            {{- toYaml .Values.securityContext | nindent 12 }}
          volumeMounts:
            - {name: config, mountPath: /etc/kube-inventory/config, readOnly: true}
            - {name: tmp, mountPath: /tmp}
            {{- if $webConfig }}
            - {name: web, mountPath: /etc/kube-inventory/web, readOnly: true}
            {{- end }}
      volumes:
        - name: config
          configMap:
            name: {{ $name }}
        - name: tmp
          emptyDir: {medium: Memory, sizeLimit: 8Mi}
        {{- if $webConfig }}
        - name: web
          projected:
            sources:
              - secret:
                  name: {{ $name }}-web-config
              {{- with .Values.web.tlsSecret }}
              - secret:
                  name: {{ . }}
                  items: [{key: tls.crt, path: tls.crt}, {key: tls.key, path: tls.key}]
              {{- end }}
              {{- with .Values.web.clientCaSecret }}
              - secret:
                  name: {{ . }}
                  items: [{key: ca.crt, path: ca.crt}]
              {{- end }}
        {{- end }}
