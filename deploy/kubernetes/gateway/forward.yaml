# An overlay on the image's otlp.yaml: the agent waits out a gateway's restart in memory.

exporters:
  otlp_http:
    sending_queue:
      sizer: bytes
      queue_size: 8388608
    retry_on_failure:
      max_elapsed_time: 0s
