# Built from docker/Dockerfile, and pushed where the cluster can pull it.
image: floegate:0.1.0
imagePullSecrets: []
replicas: 2

# The text of floegate.toml. It needs a way to log in. The chart sets the ports, TLS, [replicas] and Spark's place.
configuration: ""
# A Secret whose keys become environment variables. Replicas need FLOEGATE_SERVER__SIGNING_KEY in it.
secretName: ""

tls:
  # A Secret with tls.crt and tls.key.
  secretName: ""
  # A name in that certificate, which replicas check when they call each other.
  name: ""
  # Whether the Secret also has the ca.crt that signed it.
  privateAuthority: false

# Opens Flight SQL. Whoever reaches that port can fill a gateway's memory, even with no login.
flight: false

service:
  type: ClusterIP
  annotations: {}

# How long open queries may go on when a pod is stopped.
drainSeconds: 120
resources:
  requests: {cpu: 4, memory: 16Gi}
  limits: {memory: 16Gi}
# For the data directory, which Spark also spills to.
storage:
  size: 100Gi
  className: null

spark:
  # false runs Spark inside each gateway's pod. true gives each gateway executor pods of its own.
  executors: false
  executorCores: 4
  maxExecutors: 8

serviceMonitor:
  enabled: false
  labels: {}
