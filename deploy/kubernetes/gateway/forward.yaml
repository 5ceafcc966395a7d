# An overlay on the image's otlp.yaml: the agent waits out a gateway's restart in memory, of which a pod has less.

exporters:
  otlp_http:
    sending_queue:
      queue_size: 8388608
