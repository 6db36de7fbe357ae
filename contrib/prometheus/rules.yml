# Written by `make dashboards`, from scripts/dashboards. Do not edit.
groups:
  - name: ibdoctor-gpus
    interval: 30s
    rules:
      - record: ibdoctor:gpu_reading
        expr: |
          max by (cluster, node, gpu, modelName, GPU_I_ID, namespace, pod, hpc_job, field) (label_replace(label_join(label_replace(label_join(label_replace(label_join(label_replace({__name__=~"DCGM_(?:FI_DEV|FI_PROF|EXP|CUSTOM)_(GPU_UTIL|GR_ENGINE_ACTIVE|ENC_UTIL|DEC_UTIL|FB_USED|FB_FREE|FB_RESERVED|GPU_TEMP|POWER_USAGE|SM_CLOCK)"}, "field", "$1", "__name__", `DCGM_(?:FI_DEV|FI_PROF|EXP|CUSTOM)_(GPU_UTIL|GR_ENGINE_ACTIVE|ENC_UTIL|DEC_UTIL|FB_USED|FB_FREE|FB_RESERVED|GPU_TEMP|POWER_USAGE|SM_CLOCK)`), "any_node", ";", "nodename", "node", "kubernetes_node", "Hostname", "hostname", "instance"), "node", "$1", "any_node", `(?:[^;]*exporter[^;]*;|;)*(\d+\.\d+\.\d+\.\d+|\[.*\]|[^.:;]+).*`), "any_pod", ";", "exported_pod", "pod_name", "Pod", "pod"), "pod", "$1", "any_pod", `;;;.*exporter.*|;*([^;]*).*`), "any_namespace", ";", "pod", "exported_namespace", "pod_namespace", "Namespace", "namespace"), "namespace", "$1", "any_namespace", `;.*|[^;]*;+([^;]*).*`) < 2147483632)
      - record: ibdoctor:gpu_utilisation:percent
        expr: |
          max without (field) (ibdoctor:gpu_reading{field="GPU_UTIL", GPU_I_ID=""})
          or max without (field) (ibdoctor:gpu_reading{field="GR_ENGINE_ACTIVE", GPU_I_ID!=""}) * 100
      - record: ibdoctor:job_gpu_utilisation:percent
        expr: |
          label_replace(ibdoctor:gpu_utilisation:percent{hpc_job!=""}, "workload", "$1", "hpc_job", `(.+)`)
          or on (cluster, node, gpu, modelName, GPU_I_ID, namespace, pod, hpc_job) (ibdoctor:gpu_utilisation:percent{pod!=""} * on (cluster, pod) group_left (workload) topk by (cluster, pod) (1, group by (cluster, pod, workload) (label_replace(label_replace(label_join(label_replace(label_join(mlp_customtask_instance_info, "any_pod", ";", "exported_pod", "pod_name", "Pod", "pod"), "pod", "$1", "any_pod", `;;;.*exporter.*|;*([^;]*).*`), "any_namespace", ";", "pod", "exported_namespace", "pod_namespace", "Namespace", "namespace"), "namespace", "$1", "any_namespace", `;.*|[^;]*;+([^;]*).*`), "workload", "$1", "mlp_customtask", `(.+)`))))
          or on (cluster, node, gpu, modelName, GPU_I_ID, namespace, pod, hpc_job) (ibdoctor:gpu_utilisation:percent{pod!=""} * on (cluster, namespace, pod) group_left (workload) topk by (cluster, namespace, pod) (1, group by (cluster, namespace, pod, workload) (label_replace(label_replace(label_join(label_replace(label_join(label_replace(label_join(label_replace(label_join(kube_pod_owner{owner_name!~"|<none>"}, "any_namespace", ";", "exported_namespace", "namespace"), "namespace", "$1", "any_namespace", `;*([^;]*).*`), "any_pod", ";", "exported_pod", "pod"), "pod", "$1", "any_pod", `;*([^;]*).*`), "any_container", ";", "exported_container", "container"), "container", "$1", "any_container", `;*([^;]*).*`), "any_node", ";", "exported_node", "node"), "node", "$1", "any_node", `;?(\d+\.\d+\.\d+\.\d+|\[.*\]|[^.:;]+).*`), "workload", "$1", "owner_name", `(.+)`))))
          or on (cluster, node, gpu, modelName, GPU_I_ID, namespace, pod, hpc_job) label_replace(ibdoctor:gpu_utilisation:percent{pod!=""}, "workload", "$1", "pod", `(.+)`)
      - record: ibdoctor:pod_cpu:cores
        expr: |
          sum by (cluster, namespace, pod) (max by (cluster, namespace, pod, container) (rate(container_cpu_usage_seconds_total{container!="", container!="POD"}[2m]))) and on (cluster, namespace, pod) ibdoctor:gpu_utilisation:percent
      - record: ibdoctor:pod_memory:bytes
        expr: |
          sum by (cluster, namespace, pod) (max by (cluster, namespace, pod, container) (container_memory_working_set_bytes{container!="", container!="POD"})) and on (cluster, namespace, pod) ibdoctor:gpu_utilisation:percent
      - record: ibdoctor:gpu_health
        expr: |
          max by (cluster, node, gpu, field) (label_replace(label_join(label_replace({__name__=~"DCGM_(?:FI_DEV|FI_PROF|EXP|CUSTOM)_(XID_ERRORS.*|GPU_HEALTH_STATUS|ROW_REMAP_FAILURE|ECC_DBE_VOL_TOTAL|RETIRED_PENDING|RETIRED_DBE|ROW_REMAP_PENDING|CLOCK_EVENTS_COUNT|CLOCKS_EVENT_REASONS|CLOCK_THROTTLE_REASONS|PCIE_REPLAY_COUNTER|THERMAL_VIOLATION|UNCORRECTABLE_REMAPPED_ROWS|RETIRED_SBE)", clock_event=~"|hw_thermal|sw_thermal|hw_power_brake|hw_slowdown"}, "field", "$1", "__name__", `DCGM_(?:FI_DEV|FI_PROF|EXP|CUSTOM)_(XID_ERRORS.*|GPU_HEALTH_STATUS|ROW_REMAP_FAILURE|ECC_DBE_VOL_TOTAL|RETIRED_PENDING|RETIRED_DBE|ROW_REMAP_PENDING|CLOCK_EVENTS_COUNT|CLOCKS_EVENT_REASONS|CLOCK_THROTTLE_REASONS|PCIE_REPLAY_COUNTER|THERMAL_VIOLATION|UNCORRECTABLE_REMAPPED_ROWS|RETIRED_SBE)`), "any_node", ";", "nodename", "node", "kubernetes_node", "Hostname", "hostname", "instance"), "node", "$1", "any_node", `(?:[^;]*exporter[^;]*;|;)*(\d+\.\d+\.\d+\.\d+|\[.*\]|[^.:;]+).*`) < 9e18 != 2147483632 != 2147483633 != 2147483634 != 2147483635)
      - record: ibdoctor:gpu_xid
        expr: |
          count_values by (cluster, node, gpu) ("xid", label_replace(label_join(DCGM_FI_DEV_XID_ERRORS, "any_node", ";", "nodename", "node", "kubernetes_node", "Hostname", "hostname", "instance"), "node", "$1", "any_node", `(?:[^;]*exporter[^;]*;|;)*(\d+\.\d+\.\d+\.\d+|\[.*\]|[^.:;]+).*`) > 0 < 2147483632) > bool 0
          or group by (cluster, node, gpu, xid) (label_replace(label_join(label_replace({__name__=~"DCGM_(?:FI_DEV|FI_PROF|EXP|CUSTOM)_(XID_ERRORS_.+)", xid=~"[1-9][0-9]*"}, "field", "$1", "__name__", `DCGM_(?:FI_DEV|FI_PROF|EXP|CUSTOM)_(XID_ERRORS_.+)`), "any_node", ";", "nodename", "node", "kubernetes_node", "Hostname", "hostname", "instance"), "node", "$1", "any_node", `(?:[^;]*exporter[^;]*;|;)*(\d+\.\d+\.\d+\.\d+|\[.*\]|[^.:;]+).*`) > 0 < 9e18 != 2147483632 != 2147483633 != 2147483634 != 2147483635)
      - record: ibdoctor:gpu_fault:level
        expr: |
          2 * group by (cluster, node, gpu) (ibdoctor:gpu_xid{xid=~"46|48|62|64|74|79|95|110|119|120|136|140|143|150|158"})
          or 2 * group by (cluster, node, gpu) (ibdoctor:gpu_health{field=~"ROW_REMAP_FAILURE|ECC_DBE_VOL_TOTAL"} > 0)
          or 2 * group by (cluster, node, gpu) (ibdoctor:gpu_health{field=~"GPU_HEALTH_STATUS"} >= 20)
          or 1 * group by (cluster, node, gpu) (ibdoctor:gpu_xid{xid!~"13|31|43|45|68|147|148"})
          or 1 * group by (cluster, node, gpu) (ibdoctor:gpu_health{field=~"RETIRED_PENDING|RETIRED_DBE|ROW_REMAP_PENDING|CLOCK_EVENTS_COUNT"} > 0)
          or 1 * group by (cluster, node, gpu) (ibdoctor:gpu_health{field=~"GPU_HEALTH_STATUS"} >= 10)
          or 1 * group by (cluster, node, gpu) (ibdoctor:gpu_health{field=~"CLOCKS_EVENT_REASONS|CLOCK_THROTTLE_REASONS"} % 16 >= 8)
          or 1 * group by (cluster, node, gpu) (ibdoctor:gpu_health{field=~"CLOCKS_EVENT_REASONS|CLOCK_THROTTLE_REASONS"} % 64 >= 32)
          or 1 * group by (cluster, node, gpu) (ibdoctor:gpu_health{field=~"CLOCKS_EVENT_REASONS|CLOCK_THROTTLE_REASONS"} % 128 >= 64)
          or 1 * group by (cluster, node, gpu) (ibdoctor:gpu_health{field=~"CLOCKS_EVENT_REASONS|CLOCK_THROTTLE_REASONS"} % 256 >= 128)
          or 1 * group by (cluster, node, gpu) (ibdoctor:gpu_health{field=~"PCIE_REPLAY_COUNTER"} - ibdoctor:gpu_health{field=~"PCIE_REPLAY_COUNTER"} offset 10m >= 3)
          or 1 * group by (cluster, node, gpu) (ibdoctor:gpu_health{field=~"THERMAL_VIOLATION|UNCORRECTABLE_REMAPPED_ROWS|RETIRED_SBE"} - ibdoctor:gpu_health{field=~"THERMAL_VIOLATION|UNCORRECTABLE_REMAPPED_ROWS|RETIRED_SBE"} offset 10m >= 1)
          or 0 * group by (cluster, node, gpu) (ibdoctor:gpu_health)
      - record: ibdoctor:node_finding
        expr: |
          max by (cluster, node, rule, severity, device) (label_replace(label_join(ibdoctor_node_finding, "any_node", ";", "nodename", "node", "kubernetes_node", "Hostname", "hostname", "instance"), "node", "$1", "any_node", `(?:[^;]*exporter[^;]*;|;)*(\d+\.\d+\.\d+\.\d+|\[.*\]|[^.:;]+).*`))
      - record: ibdoctor:node_healthy
        expr: |
          min by (cluster, node) (label_replace(label_join(ibdoctor_node_healthy, "any_node", ";", "nodename", "node", "kubernetes_node", "Hostname", "hostname", "instance"), "node", "$1", "any_node", `(?:[^;]*exporter[^;]*;|;)*(\d+\.\d+\.\d+\.\d+|\[.*\]|[^.:;]+).*`))
      - record: ibdoctor:node_unfit
        expr: |
          group by (cluster, node) (label_replace(label_join(ibdoctor_unfit_host, "any_node", ";", "host"), "node", "$1", "any_node", `(?:[^;]*exporter[^;]*;|;)*(\d+\.\d+\.\d+\.\d+|\[.*\]|[^.:;]+).*`) == 1)
          or group by (cluster, node) (ibdoctor:node_finding{severity="critical"})
          or group by (cluster, node) (ibdoctor:gpu_fault:level == 2)
      - record: ibdoctor:node_gpus:capacity
        expr: |
          max by (cluster, node) (label_replace(label_join(label_replace(label_join(label_replace(label_join(label_replace(label_join(({__name__=~"kube_node_status_capacity", resource="nvidia_com_gpu"} or {__name__=~"kube_node_status_capacity_nvidia_gpu_cards"}), "any_namespace", ";", "exported_namespace", "namespace"), "namespace", "$1", "any_namespace", `;*([^;]*).*`), "any_pod", ";", "exported_pod", "pod"), "pod", "$1", "any_pod", `;*([^;]*).*`), "any_container", ";", "exported_container", "container"), "container", "$1", "any_container", `;*([^;]*).*`), "any_node", ";", "exported_node", "node"), "node", "$1", "any_node", `;?(\d+\.\d+\.\d+\.\d+|\[.*\]|[^.:;]+).*`))
      - record: ibdoctor:node_gpus:allocatable
        expr: |
          max by (cluster, node) (label_replace(label_join(label_replace(label_join(label_replace(label_join(label_replace(label_join(({__name__=~"kube_node_status_allocatable", resource="nvidia_com_gpu"} or {__name__=~"kube_node_status_allocatable_nvidia_gpu_cards"}), "any_namespace", ";", "exported_namespace", "namespace"), "namespace", "$1", "any_namespace", `;*([^;]*).*`), "any_pod", ";", "exported_pod", "pod"), "pod", "$1", "any_pod", `;*([^;]*).*`), "any_container", ";", "exported_container", "container"), "container", "$1", "any_container", `;*([^;]*).*`), "any_node", ";", "exported_node", "node"), "node", "$1", "any_node", `;?(\d+\.\d+\.\d+\.\d+|\[.*\]|[^.:;]+).*`))
      - record: ibdoctor:node_gpus:total
        expr: |
          ibdoctor:node_gpus:capacity > 0
          or count by (cluster, node) (group by (cluster, node, gpu) (ibdoctor:gpu_reading or ibdoctor:gpu_health))
      - record: ibdoctor:pod_gpus
        expr: |
          max by (cluster, namespace, pod, node) (
            label_replace((sum by (cluster, namespace, pod, node) (max by (cluster, namespace, pod, node, container) (label_replace(label_join(label_replace(label_join(label_replace(label_join(label_replace(label_join(({__name__=~"kube_pod_container_resource_(requests|limits)", resource="nvidia_com_gpu"} or {__name__=~"kube_pod_container_resource_(requests|limits)_nvidia_gpu_devices"}), "any_namespace", ";", "exported_namespace", "namespace"), "namespace", "$1", "any_namespace", `;*([^;]*).*`), "any_pod", ";", "exported_pod", "pod"), "pod", "$1", "any_pod", `;*([^;]*).*`), "any_container", ";", "exported_container", "container"), "container", "$1", "any_container", `;*([^;]*).*`), "any_node", ";", "exported_node", "node"), "node", "$1", "any_node", `;?(\d+\.\d+\.\d+\.\d+|\[.*\]|[^.:;]+).*`)))), "side", "0", "", ``)
            or label_replace((label_replace(label_join(label_replace(label_join(label_replace(label_join(label_replace(label_join({__name__=~"kube_pod_init_container_resource_(requests|limits)", resource="nvidia_com_gpu"}, "any_namespace", ";", "exported_namespace", "namespace"), "namespace", "$1", "any_namespace", `;*([^;]*).*`), "any_pod", ";", "exported_pod", "pod"), "pod", "$1", "any_pod", `;*([^;]*).*`), "any_container", ";", "exported_container", "container"), "container", "$1", "any_container", `;*([^;]*).*`), "any_node", ";", "exported_node", "node"), "node", "$1", "any_node", `;?(\d+\.\d+\.\d+\.\d+|\[.*\]|[^.:;]+).*`)), "side", "1", "", ``)
          ) > 0
          unless on (cluster, namespace, pod) label_replace(label_join(label_replace(label_join(label_replace(label_join(label_replace(label_join(kube_pod_status_phase{phase=~"Succeeded|Failed"} == 1, "any_namespace", ";", "exported_namespace", "namespace"), "namespace", "$1", "any_namespace", `;*([^;]*).*`), "any_pod", ";", "exported_pod", "pod"), "pod", "$1", "any_pod", `;*([^;]*).*`), "any_container", ";", "exported_container", "container"), "container", "$1", "any_container", `;*([^;]*).*`), "any_node", ";", "exported_node", "node"), "node", "$1", "any_node", `;?(\d+\.\d+\.\d+\.\d+|\[.*\]|[^.:;]+).*`)
      - record: ibdoctor:node_gpus:allocated
        expr: |
          sum by (cluster, node) (ibdoctor:pod_gpus) and ibdoctor:node_gpus:total
          or 0 * ibdoctor:node_gpus:total and ibdoctor:node_gpus:capacity and on (cluster) group by (cluster) ({__name__=~"kube_pod_status_phase|kube_pod_container_resource_requests.*"})
      - record: ibdoctor:node_gpus:used
        expr: |
          sum by (cluster, node) (max by (cluster, node, gpu) (ibdoctor:gpu_utilisation:percent) > bool 0)
      - record: ibdoctor:node_gpus:faulty
        expr: |
          max by (cluster, node) (
            label_replace((sum by (cluster, node) (ibdoctor:gpu_fault:level > bool 0)), "side", "0", "", ``)
            or label_replace((ibdoctor:node_gpus:capacity - ibdoctor:node_gpus:allocatable > 0), "side", "1", "", ``)
          ) and ibdoctor:node_gpus:total
      - record: ibdoctor:node_gpus:free
        expr: |
          0 * ibdoctor:node_gpus:allocated and on (cluster, node) label_replace(label_join(label_replace(label_join(label_replace(label_join(label_replace(label_join((kube_node_spec_unschedulable == 1 or kube_node_status_condition{condition="Ready", status="true"} == 0), "any_namespace", ";", "exported_namespace", "namespace"), "namespace", "$1", "any_namespace", `;*([^;]*).*`), "any_pod", ";", "exported_pod", "pod"), "pod", "$1", "any_pod", `;*([^;]*).*`), "any_container", ";", "exported_container", "container"), "container", "$1", "any_container", `;*([^;]*).*`), "any_node", ";", "exported_node", "node"), "node", "$1", "any_node", `;?(\d+\.\d+\.\d+\.\d+|\[.*\]|[^.:;]+).*`)
          or clamp_min(ibdoctor:node_gpus:allocatable - ibdoctor:node_gpus:allocated, 0)
      - record: ibdoctor:node_gpus:stranded
        expr: |
          (clamp_min(ibdoctor:node_gpus:total - ibdoctor:node_gpus:faulty, 0) or ibdoctor:node_gpus:total) and ibdoctor:node_unfit
          or 0 * ibdoctor:node_gpus:total and on (cluster) ibdoctor_scan_complete
          or 0 * ibdoctor:node_gpus:total and ibdoctor:node_healthy
  - name: ibdoctor-queues
    interval: 30s
    rules:
      - record: ibdoctor:queue_gpus:used
        labels: {scheduler: volcano}
        expr: |
          max by (cluster, queue) (label_replace(volcano_queue_allocated_scalar_resources{resource="nvidia.com/gpu"}, "queue", "$1", "queue_name", `(.+)`)) / 1000
      - record: ibdoctor:queue_gpus:quota
        labels: {scheduler: volcano}
        expr: |
          max by (cluster, queue) (label_replace(volcano_queue_capacity_scalar_resources{resource="nvidia.com/gpu"}, "queue", "$1", "queue_name", `(.+)`)) / 1000 > 0
          or max by (cluster, queue) (label_replace(volcano_queue_deserved_scalar_resources{resource="nvidia.com/gpu"}, "queue", "$1", "queue_name", `(.+)`)) / 1000
      - record: ibdoctor:queue_gpus:used
        labels: {scheduler: kueue}
        expr: |
          sum by (cluster, queue) (max by (cluster, queue, flavor) (label_replace(kueue_cluster_queue_resource_usage{resource="nvidia.com/gpu"}, "queue", "$1", "cluster_queue", `(.+)`)))
      - record: ibdoctor:queue_gpus:quota
        labels: {scheduler: kueue}
        expr: |
          sum by (cluster, queue) (max by (cluster, queue, flavor) (label_replace(kueue_cluster_queue_nominal_quota{resource="nvidia.com/gpu"}, "queue", "$1", "cluster_queue", `(.+)`)))
  - name: ibdoctor-rdma
    interval: 30s
    rules:
      - record: ibdoctor:port_counter:rate
        labels: {kind: bytes, counter: rx}
        expr: |
          max by (cluster, node, device, port) (label_replace(label_replace(label_join(label_replace(label_join((
            rate(ibdoctor_watch_bytes_total{direction="rx"}[2m])
            or rate(node_infiniband_port_data_received_bytes_total[2m])
            or rate(mlp_node_exporter_infiniband_port_data_received_bytes_total[2m])
            or rate(rdma_exporter_node_infiniband_port_data_received_bytes_total[2m])
            or rate(rdma_exporter_node_infiniband_rdma_data_received_bytes_total[2m])
            or rate(mlp_rdma_exporter_infiniband_port_data_received_bytes_total{exported_pod="", Pod="", pod=~"|.*exporter.*"}[2m])
            or rate(mlp_rdma_exporter_infiniband_rdma_data_received_bytes_total{exported_pod="", Pod="", pod=~"|.*exporter.*"}[2m])
          ), "any_node", ";", "nodename", "node", "kubernetes_node", "Hostname", "hostname", "instance"), "node", "$1", "any_node", `(?:[^;]*exporter[^;]*;|;)*(\d+\.\d+\.\d+\.\d+|\[.*\]|[^.:;]+).*`), "any_device", ";", "device", "Device"), "device", "$1", "any_device", `;*([^;]*).*`), "port", "1", "port", ``))
      - record: ibdoctor:pod_counter:rate
        labels: {kind: bytes, counter: rx}
        expr: |
          max by (cluster, node, device, port, namespace, pod) (label_replace(label_join(label_replace(label_join(label_replace(label_replace(label_join(label_replace(label_join((
            rate(rdma_exporter_pod_infiniband_port_data_received_bytes_total[2m])
            or rate(rdma_exporter_pod_infiniband_rdma_data_received_bytes_total[2m])
            or rate(mlp_rdma_exporter_infiniband_port_data_received_bytes_total[2m])
            or rate(mlp_rdma_exporter_infiniband_rdma_data_received_bytes_total[2m])
          ), "any_node", ";", "nodename", "node", "kubernetes_node", "Hostname", "hostname", "instance"), "node", "$1", "any_node", `(?:[^;]*exporter[^;]*;|;)*(\d+\.\d+\.\d+\.\d+|\[.*\]|[^.:;]+).*`), "any_device", ";", "device", "Device"), "device", "$1", "any_device", `;*([^;]*).*`), "port", "1", "port", ``), "any_pod", ";", "exported_pod", "pod_name", "Pod", "pod"), "pod", "$1", "any_pod", `;;;.*exporter.*|;*([^;]*).*`), "any_namespace", ";", "pod", "exported_namespace", "pod_namespace", "Namespace", "namespace"), "namespace", "$1", "any_namespace", `;.*|[^;]*;+([^;]*).*`))
      - record: ibdoctor:port_counter:rate
        labels: {kind: packets, counter: rx}
        expr: |
          max by (cluster, node, device, port) (label_replace(label_replace(label_join(label_replace(label_join((
            rate(ibdoctor_watch_packets_total{direction="rx"}[2m])
            or rate(node_infiniband_port_packets_received_total[2m])
            or rate(mlp_node_exporter_infiniband_port_packets_received_total[2m])
            or rate(rdma_exporter_node_infiniband_port_packets_received_total[2m])
            or rate(rdma_exporter_node_infiniband_rdma_packets_received_total[2m])
            or rate(mlp_rdma_exporter_infiniband_port_packets_received_total{exported_pod="", Pod="", pod=~"|.*exporter.*"}[2m])
            or rate(mlp_rdma_exporter_infiniband_rdma_packets_received_total{exported_pod="", Pod="", pod=~"|.*exporter.*"}[2m])
          ), "any_node", ";", "nodename", "node", "kubernetes_node", "Hostname", "hostname", "instance"), "node", "$1", "any_node", `(?:[^;]*exporter[^;]*;|;)*(\d+\.\d+\.\d+\.\d+|\[.*\]|[^.:;]+).*`), "any_device", ";", "device", "Device"), "device", "$1", "any_device", `;*([^;]*).*`), "port", "1", "port", ``))
      - record: ibdoctor:pod_counter:rate
        labels: {kind: packets, counter: rx}
        expr: |
          max by (cluster, node, device, port, namespace, pod) (label_replace(label_join(label_replace(label_join(label_replace(label_replace(label_join(label_replace(label_join((
            rate(rdma_exporter_pod_infiniband_port_packets_received_total[2m])
            or rate(rdma_exporter_pod_infiniband_rdma_packets_received_total[2m])
            or rate(mlp_rdma_exporter_infiniband_port_packets_received_total[2m])
            or rate(mlp_rdma_exporter_infiniband_rdma_packets_received_total[2m])
          ), "any_node", ";", "nodename", "node", "kubernetes_node", "Hostname", "hostname", "instance"), "node", "$1", "any_node", `(?:[^;]*exporter[^;]*;|;)*(\d+\.\d+\.\d+\.\d+|\[.*\]|[^.:;]+).*`), "any_device", ";", "device", "Device"), "device", "$1", "any_device", `;*([^;]*).*`), "port", "1", "port", ``), "any_pod", ";", "exported_pod", "pod_name", "Pod", "pod"), "pod", "$1", "any_pod", `;;;.*exporter.*|;*([^;]*).*`), "any_namespace", ";", "pod", "exported_namespace", "pod_namespace", "Namespace", "namespace"), "namespace", "$1", "any_namespace", `;.*|[^;]*;+([^;]*).*`))
      - record: ibdoctor:port_counter:rate
        labels: {kind: bytes, counter: tx}
        expr: |
          max by (cluster, node, device, port) (label_replace(label_replace(label_join(label_replace(label_join((
            rate(ibdoctor_watch_bytes_total{direction="tx"}[2m])
            or rate(node_infiniband_port_data_transmitted_bytes_total[2m])
            or rate(mlp_node_exporter_infiniband_port_data_transmitted_bytes_total[2m])
            or rate(rdma_exporter_node_infiniband_port_data_transmitted_bytes_total[2m])
            or rate(rdma_exporter_node_infiniband_rdma_data_transmitted_bytes_total[2m])
            or rate(mlp_rdma_exporter_infiniband_port_data_transmitted_bytes_total{exported_pod="", Pod="", pod=~"|.*exporter.*"}[2m])
            or rate(mlp_rdma_exporter_infiniband_rdma_data_transmitted_bytes_total{exported_pod="", Pod="", pod=~"|.*exporter.*"}[2m])
          ), "any_node", ";", "nodename", "node", "kubernetes_node", "Hostname", "hostname", "instance"), "node", "$1", "any_node", `(?:[^;]*exporter[^;]*;|;)*(\d+\.\d+\.\d+\.\d+|\[.*\]|[^.:;]+).*`), "any_device", ";", "device", "Device"), "device", "$1", "any_device", `;*([^;]*).*`), "port", "1", "port", ``))
      - record: ibdoctor:pod_counter:rate
        labels: {kind: bytes, counter: tx}
        expr: |
          max by (cluster, node, device, port, namespace, pod) (label_replace(label_join(label_replace(label_join(label_replace(label_replace(label_join(label_replace(label_join((
            rate(rdma_exporter_pod_infiniband_port_data_transmitted_bytes_total[2m])
            or rate(rdma_exporter_pod_infiniband_rdma_data_transmitted_bytes_total[2m])
            or rate(mlp_rdma_exporter_infiniband_port_data_transmitted_bytes_total[2m])
            or rate(mlp_rdma_exporter_infiniband_rdma_data_transmitted_bytes_total[2m])
          ), "any_node", ";", "nodename", "node", "kubernetes_node", "Hostname", "hostname", "instance"), "node", "$1", "any_node", `(?:[^;]*exporter[^;]*;|;)*(\d+\.\d+\.\d+\.\d+|\[.*\]|[^.:;]+).*`), "any_device", ";", "device", "Device"), "device", "$1", "any_device", `;*([^;]*).*`), "port", "1", "port", ``), "any_pod", ";", "exported_pod", "pod_name", "Pod", "pod"), "pod", "$1", "any_pod", `;;;.*exporter.*|;*([^;]*).*`), "any_namespace", ";", "pod", "exported_namespace", "pod_namespace", "Namespace", "namespace"), "namespace", "$1", "any_namespace", `;.*|[^;]*;+([^;]*).*`))
      - record: ibdoctor:port_counter:rate
        labels: {kind: packets, counter: tx}
        expr: |
          max by (cluster, node, device, port) (label_replace(label_replace(label_join(label_replace(label_join((
            rate(ibdoctor_watch_packets_total{direction="tx"}[2m])
            or rate(node_infiniband_port_packets_transmitted_total[2m])
            or rate(mlp_node_exporter_infiniband_port_packets_transmitted_total[2m])
            or rate(rdma_exporter_node_infiniband_port_packets_transmitted_total[2m])
            or rate(rdma_exporter_node_infiniband_rdma_packets_transmitted_total[2m])
            or rate(mlp_rdma_exporter_infiniband_port_packets_transmitted_total{exported_pod="", Pod="", pod=~"|.*exporter.*"}[2m])
            or rate(mlp_rdma_exporter_infiniband_rdma_packets_transmitted_total{exported_pod="", Pod="", pod=~"|.*exporter.*"}[2m])
          ), "any_node", ";", "nodename", "node", "kubernetes_node", "Hostname", "hostname", "instance"), "node", "$1", "any_node", `(?:[^;]*exporter[^;]*;|;)*(\d+\.\d+\.\d+\.\d+|\[.*\]|[^.:;]+).*`), "any_device", ";", "device", "Device"), "device", "$1", "any_device", `;*([^;]*).*`), "port", "1", "port", ``))
      - record: ibdoctor:pod_counter:rate
        labels: {kind: packets, counter: tx}
        expr: |
          max by (cluster, node, device, port, namespace, pod) (label_replace(label_join(label_replace(label_join(label_replace(label_replace(label_join(label_replace(label_join((
            rate(rdma_exporter_pod_infiniband_port_packets_transmitted_total[2m])
            or rate(rdma_exporter_pod_infiniband_rdma_packets_transmitted_total[2m])
            or rate(mlp_rdma_exporter_infiniband_port_packets_transmitted_total[2m])
            or rate(mlp_rdma_exporter_infiniband_rdma_packets_transmitted_total[2m])
          ), "any_node", ";", "nodename", "node", "kubernetes_node", "Hostname", "hostname", "instance"), "node", "$1", "any_node", `(?:[^;]*exporter[^;]*;|;)*(\d+\.\d+\.\d+\.\d+|\[.*\]|[^.:;]+).*`), "any_device", ";", "device", "Device"), "device", "$1", "any_device", `;*([^;]*).*`), "port", "1", "port", ``), "any_pod", ";", "exported_pod", "pod_name", "Pod", "pod"), "pod", "$1", "any_pod", `;;;.*exporter.*|;*([^;]*).*`), "any_namespace", ";", "pod", "exported_namespace", "pod_namespace", "Namespace", "namespace"), "namespace", "$1", "any_namespace", `;.*|[^;]*;+([^;]*).*`))
      - record: ibdoctor:port_counter:rate
        labels: {kind: wait, counter: port_xmit_wait}
        expr: |
          max by (cluster, node, device, port) (label_replace(label_replace(label_join(label_replace(label_join((
            rate(ibdoctor_watch_xmit_wait_total[2m])
            or rate(node_infiniband_port_transmit_wait_total[2m])
            or rate(mlp_node_exporter_infiniband_port_transmit_wait_total[2m])
          ), "any_node", ";", "nodename", "node", "kubernetes_node", "Hostname", "hostname", "instance"), "node", "$1", "any_node", `(?:[^;]*exporter[^;]*;|;)*(\d+\.\d+\.\d+\.\d+|\[.*\]|[^.:;]+).*`), "any_device", ";", "device", "Device"), "device", "$1", "any_device", `;*([^;]*).*`), "port", "1", "port", ``))
      - record: ibdoctor:port_counter:rate
        labels: {kind: errors, counter: symbol_error}
        expr: |
          max by (cluster, node, device, port) (label_replace(label_replace(label_join(label_replace(label_join((
            rate(ibdoctor_watch_errors_total{counter="symbol_error"}[2m])
            or rate(node_infiniband_symbol_error_total[2m])
            or rate(mlp_node_exporter_infiniband_symbol_error_total[2m])
          ), "any_node", ";", "nodename", "node", "kubernetes_node", "Hostname", "hostname", "instance"), "node", "$1", "any_node", `(?:[^;]*exporter[^;]*;|;)*(\d+\.\d+\.\d+\.\d+|\[.*\]|[^.:;]+).*`), "any_device", ";", "device", "Device"), "device", "$1", "any_device", `;*([^;]*).*`), "port", "1", "port", ``))
      - record: ibdoctor:port_counter:rate
        labels: {kind: errors, counter: link_error_recovery}
        expr: |
          max by (cluster, node, device, port) (label_replace(label_replace(label_join(label_replace(label_join((
            rate(ibdoctor_watch_errors_total{counter="link_error_recovery"}[2m])
            or rate(node_infiniband_link_error_recovery_total[2m])
            or rate(mlp_node_exporter_infiniband_link_error_recovery_total[2m])
          ), "any_node", ";", "nodename", "node", "kubernetes_node", "Hostname", "hostname", "instance"), "node", "$1", "any_node", `(?:[^;]*exporter[^;]*;|;)*(\d+\.\d+\.\d+\.\d+|\[.*\]|[^.:;]+).*`), "any_device", ";", "device", "Device"), "device", "$1", "any_device", `;*([^;]*).*`), "port", "1", "port", ``))
      - record: ibdoctor:port_counter:rate
        labels: {kind: errors, counter: link_downed}
        expr: |
          max by (cluster, node, device, port) (label_replace(label_replace(label_join(label_replace(label_join((
            rate(ibdoctor_watch_errors_total{counter="link_downed"}[2m])
            or rate(node_infiniband_link_downed_total[2m])
            or rate(mlp_node_exporter_infiniband_link_downed_total[2m])
          ), "any_node", ";", "nodename", "node", "kubernetes_node", "Hostname", "hostname", "instance"), "node", "$1", "any_node", `(?:[^;]*exporter[^;]*;|;)*(\d+\.\d+\.\d+\.\d+|\[.*\]|[^.:;]+).*`), "any_device", ";", "device", "Device"), "device", "$1", "any_device", `;*([^;]*).*`), "port", "1", "port", ``))
      - record: ibdoctor:port_counter:rate
        labels: {kind: errors, counter: port_rcv_errors}
        expr: |
          max by (cluster, node, device, port) (label_replace(label_replace(label_join(label_replace(label_join((
            rate(ibdoctor_watch_errors_total{counter="port_rcv_errors"}[2m])
            or rate(node_infiniband_port_errors_received_total[2m])
            or rate(mlp_node_exporter_infiniband_port_errors_received_total[2m])
          ), "any_node", ";", "nodename", "node", "kubernetes_node", "Hostname", "hostname", "instance"), "node", "$1", "any_node", `(?:[^;]*exporter[^;]*;|;)*(\d+\.\d+\.\d+\.\d+|\[.*\]|[^.:;]+).*`), "any_device", ";", "device", "Device"), "device", "$1", "any_device", `;*([^;]*).*`), "port", "1", "port", ``))
      - record: ibdoctor:port_counter:rate
        labels: {kind: errors, counter: port_rcv_remote_physical_errors}
        expr: |
          max by (cluster, node, device, port) (label_replace(label_replace(label_join(label_replace(label_join((
            rate(ibdoctor_watch_errors_total{counter="port_rcv_remote_physical_errors"}[2m])
            or rate(node_infiniband_port_receive_remote_physical_errors_total[2m])
            or rate(mlp_node_exporter_infiniband_port_receive_remote_physical_errors_total[2m])
          ), "any_node", ";", "nodename", "node", "kubernetes_node", "Hostname", "hostname", "instance"), "node", "$1", "any_node", `(?:[^;]*exporter[^;]*;|;)*(\d+\.\d+\.\d+\.\d+|\[.*\]|[^.:;]+).*`), "any_device", ";", "device", "Device"), "device", "$1", "any_device", `;*([^;]*).*`), "port", "1", "port", ``))
      - record: ibdoctor:port_counter:rate
        labels: {kind: errors, counter: local_link_integrity_errors}
        expr: |
          max by (cluster, node, device, port) (label_replace(label_replace(label_join(label_replace(label_join((
            rate(ibdoctor_watch_errors_total{counter="local_link_integrity_errors"}[2m])
            or rate(node_infiniband_local_link_integrity_errors_total[2m])
            or rate(mlp_node_exporter_infiniband_local_link_integrity_errors_total[2m])
          ), "any_node", ";", "nodename", "node", "kubernetes_node", "Hostname", "hostname", "instance"), "node", "$1", "any_node", `(?:[^;]*exporter[^;]*;|;)*(\d+\.\d+\.\d+\.\d+|\[.*\]|[^.:;]+).*`), "any_device", ";", "device", "Device"), "device", "$1", "any_device", `;*([^;]*).*`), "port", "1", "port", ``))
      - record: ibdoctor:port_counter:rate
        labels: {kind: errors, counter: excessive_buffer_overrun_errors}
        expr: |
          max by (cluster, node, device, port) (label_replace(label_replace(label_join(label_replace(label_join((
            rate(ibdoctor_watch_errors_total{counter="excessive_buffer_overrun_errors"}[2m])
            or rate(node_infiniband_excessive_buffer_overrun_errors_total[2m])
            or rate(mlp_node_exporter_infiniband_excessive_buffer_overrun_errors_total[2m])
          ), "any_node", ";", "nodename", "node", "kubernetes_node", "Hostname", "hostname", "instance"), "node", "$1", "any_node", `(?:[^;]*exporter[^;]*;|;)*(\d+\.\d+\.\d+\.\d+|\[.*\]|[^.:;]+).*`), "any_device", ";", "device", "Device"), "device", "$1", "any_device", `;*([^;]*).*`), "port", "1", "port", ``))
      - record: ibdoctor:port_counter:rate
        labels: {kind: errors, counter: port_xmit_discards}
        expr: |
          max by (cluster, node, device, port) (label_replace(label_replace(label_join(label_replace(label_join((
            rate(ibdoctor_watch_errors_total{counter="port_xmit_discards"}[2m])
            or rate(node_infiniband_port_discards_transmitted_total[2m])
            or rate(mlp_node_exporter_infiniband_port_discards_transmitted_total[2m])
          ), "any_node", ";", "nodename", "node", "kubernetes_node", "Hostname", "hostname", "instance"), "node", "$1", "any_node", `(?:[^;]*exporter[^;]*;|;)*(\d+\.\d+\.\d+\.\d+|\[.*\]|[^.:;]+).*`), "any_device", ";", "device", "Device"), "device", "$1", "any_device", `;*([^;]*).*`), "port", "1", "port", ``))
      - record: ibdoctor:port_counter:rate
        labels: {kind: errors, counter: out_of_sequence}
        expr: |
          max by (cluster, node, device, port) (label_replace(label_replace(label_join(label_replace(label_join((
            rate(ibdoctor_watch_errors_total{counter="out_of_sequence"}[2m])
            or rate(node_infiniband_out_of_sequence_packets_received_total[2m])
            or rate(mlp_node_exporter_infiniband_out_of_sequence_packets_received_total[2m])
            or rate(rdma_exporter_node_infiniband_out_of_sequence_total[2m])
            or rate(mlp_rdma_exporter_infiniband_out_of_sequence_total{exported_pod="", Pod="", pod=~"|.*exporter.*"}[2m])
          ), "any_node", ";", "nodename", "node", "kubernetes_node", "Hostname", "hostname", "instance"), "node", "$1", "any_node", `(?:[^;]*exporter[^;]*;|;)*(\d+\.\d+\.\d+\.\d+|\[.*\]|[^.:;]+).*`), "any_device", ";", "device", "Device"), "device", "$1", "any_device", `;*([^;]*).*`), "port", "1", "port", ``))
      - record: ibdoctor:pod_counter:rate
        labels: {kind: errors, counter: out_of_sequence}
        expr: |
          max by (cluster, node, device, port, namespace, pod) (label_replace(label_join(label_replace(label_join(label_replace(label_replace(label_join(label_replace(label_join((
            rate(rdma_exporter_pod_infiniband_out_of_sequence_total[2m])
            or rate(mlp_rdma_exporter_infiniband_out_of_sequence_total[2m])
          ), "any_node", ";", "nodename", "node", "kubernetes_node", "Hostname", "hostname", "instance"), "node", "$1", "any_node", `(?:[^;]*exporter[^;]*;|;)*(\d+\.\d+\.\d+\.\d+|\[.*\]|[^.:;]+).*`), "any_device", ";", "device", "Device"), "device", "$1", "any_device", `;*([^;]*).*`), "port", "1", "port", ``), "any_pod", ";", "exported_pod", "pod_name", "Pod", "pod"), "pod", "$1", "any_pod", `;;;.*exporter.*|;*([^;]*).*`), "any_namespace", ";", "pod", "exported_namespace", "pod_namespace", "Namespace", "namespace"), "namespace", "$1", "any_namespace", `;.*|[^;]*;+([^;]*).*`))
      - record: ibdoctor:port_counter:rate
        labels: {kind: errors, counter: packet_seq_err}
        expr: |
          max by (cluster, node, device, port) (label_replace(label_replace(label_join(label_replace(label_join((
            rate(ibdoctor_watch_errors_total{counter="packet_seq_err"}[2m])
            or rate(node_infiniband_packet_sequence_errors_total[2m])
            or rate(mlp_node_exporter_infiniband_packet_sequence_errors_total[2m])
            or rate(rdma_exporter_node_infiniband_packet_seq_err_total[2m])
            or rate(mlp_rdma_exporter_infiniband_packet_seq_err_total{exported_pod="", Pod="", pod=~"|.*exporter.*"}[2m])
          ), "any_node", ";", "nodename", "node", "kubernetes_node", "Hostname", "hostname", "instance"), "node", "$1", "any_node", `(?:[^;]*exporter[^;]*;|;)*(\d+\.\d+\.\d+\.\d+|\[.*\]|[^.:;]+).*`), "any_device", ";", "device", "Device"), "device", "$1", "any_device", `;*([^;]*).*`), "port", "1", "port", ``))
      - record: ibdoctor:pod_counter:rate
        labels: {kind: errors, counter: packet_seq_err}
        expr: |
          max by (cluster, node, device, port, namespace, pod) (label_replace(label_join(label_replace(label_join(label_replace(label_replace(label_join(label_replace(label_join((
            rate(rdma_exporter_pod_infiniband_packet_seq_err_total[2m])
            or rate(mlp_rdma_exporter_infiniband_packet_seq_err_total[2m])
          ), "any_node", ";", "nodename", "node", "kubernetes_node", "Hostname", "hostname", "instance"), "node", "$1", "any_node", `(?:[^;]*exporter[^;]*;|;)*(\d+\.\d+\.\d+\.\d+|\[.*\]|[^.:;]+).*`), "any_device", ";", "device", "Device"), "device", "$1", "any_device", `;*([^;]*).*`), "port", "1", "port", ``), "any_pod", ";", "exported_pod", "pod_name", "Pod", "pod"), "pod", "$1", "any_pod", `;;;.*exporter.*|;*([^;]*).*`), "any_namespace", ";", "pod", "exported_namespace", "pod_namespace", "Namespace", "namespace"), "namespace", "$1", "any_namespace", `;.*|[^;]*;+([^;]*).*`))
      - record: ibdoctor:port_counter:rate
        labels: {kind: errors, counter: implied_nak_seq_err}
        expr: |
          max by (cluster, node, device, port) (label_replace(label_replace(label_join(label_replace(label_join((
            rate(ibdoctor_watch_errors_total{counter="implied_nak_seq_err"}[2m])
            or rate(node_infiniband_implied_nak_seq_errors_total[2m])
            or rate(mlp_node_exporter_infiniband_implied_nak_seq_errors_total[2m])
            or rate(rdma_exporter_node_infiniband_implied_nak_seq_err_total[2m])
            or rate(mlp_rdma_exporter_infiniband_implied_nak_seq_err_total{exported_pod="", Pod="", pod=~"|.*exporter.*"}[2m])
          ), "any_node", ";", "nodename", "node", "kubernetes_node", "Hostname", "hostname", "instance"), "node", "$1", "any_node", `(?:[^;]*exporter[^;]*;|;)*(\d+\.\d+\.\d+\.\d+|\[.*\]|[^.:;]+).*`), "any_device", ";", "device", "Device"), "device", "$1", "any_device", `;*([^;]*).*`), "port", "1", "port", ``))
      - record: ibdoctor:pod_counter:rate
        labels: {kind: errors, counter: implied_nak_seq_err}
        expr: |
          max by (cluster, node, device, port, namespace, pod) (label_replace(label_join(label_replace(label_join(label_replace(label_replace(label_join(label_replace(label_join((
            rate(rdma_exporter_pod_infiniband_implied_nak_seq_err_total[2m])
            or rate(mlp_rdma_exporter_infiniband_implied_nak_seq_err_total[2m])
          ), "any_node", ";", "nodename", "node", "kubernetes_node", "Hostname", "hostname", "instance"), "node", "$1", "any_node", `(?:[^;]*exporter[^;]*;|;)*(\d+\.\d+\.\d+\.\d+|\[.*\]|[^.:;]+).*`), "any_device", ";", "device", "Device"), "device", "$1", "any_device", `;*([^;]*).*`), "port", "1", "port", ``), "any_pod", ";", "exported_pod", "pod_name", "Pod", "pod"), "pod", "$1", "any_pod", `;;;.*exporter.*|;*([^;]*).*`), "any_namespace", ";", "pod", "exported_namespace", "pod_namespace", "Namespace", "namespace"), "namespace", "$1", "any_namespace", `;.*|[^;]*;+([^;]*).*`))
      - record: ibdoctor:port_counter:rate
        labels: {kind: errors, counter: local_ack_timeout_err}
        expr: |
          max by (cluster, node, device, port) (label_replace(label_replace(label_join(label_replace(label_join((
            rate(ibdoctor_watch_errors_total{counter="local_ack_timeout_err"}[2m])
            or rate(node_infiniband_local_ack_timeout_errors_total[2m])
            or rate(mlp_node_exporter_infiniband_local_ack_timeout_errors_total[2m])
            or rate(rdma_exporter_node_infiniband_local_ack_timeout_err_total[2m])
            or rate(mlp_rdma_exporter_infiniband_local_ack_timeout_err_total{exported_pod="", Pod="", pod=~"|.*exporter.*"}[2m])
          ), "any_node", ";", "nodename", "node", "kubernetes_node", "Hostname", "hostname", "instance"), "node", "$1", "any_node", `(?:[^;]*exporter[^;]*;|;)*(\d+\.\d+\.\d+\.\d+|\[.*\]|[^.:;]+).*`), "any_device", ";", "device", "Device"), "device", "$1", "any_device", `;*([^;]*).*`), "port", "1", "port", ``))
      - record: ibdoctor:pod_counter:rate
        labels: {kind: errors, counter: local_ack_timeout_err}
        expr: |
          max by (cluster, node, device, port, namespace, pod) (label_replace(label_join(label_replace(label_join(label_replace(label_replace(label_join(label_replace(label_join((
            rate(rdma_exporter_pod_infiniband_local_ack_timeout_err_total[2m])
            or rate(mlp_rdma_exporter_infiniband_local_ack_timeout_err_total[2m])
          ), "any_node", ";", "nodename", "node", "kubernetes_node", "Hostname", "hostname", "instance"), "node", "$1", "any_node", `(?:[^;]*exporter[^;]*;|;)*(\d+\.\d+\.\d+\.\d+|\[.*\]|[^.:;]+).*`), "any_device", ";", "device", "Device"), "device", "$1", "any_device", `;*([^;]*).*`), "port", "1", "port", ``), "any_pod", ";", "exported_pod", "pod_name", "Pod", "pod"), "pod", "$1", "any_pod", `;;;.*exporter.*|;*([^;]*).*`), "any_namespace", ";", "pod", "exported_namespace", "pod_namespace", "Namespace", "namespace"), "namespace", "$1", "any_namespace", `;.*|[^;]*;+([^;]*).*`))
      - record: ibdoctor:port_counter:rate
        labels: {kind: congestion, counter: np_ecn_marked_roce_packets}
        expr: |
          max by (cluster, node, device, port) (label_replace(label_replace(label_join(label_replace(label_join((
            rate(ibdoctor_watch_congestion_total{counter="np_ecn_marked_roce_packets"}[2m])
            or rate(node_infiniband_np_ecn_marked_roce_packets_received_total[2m])
            or rate(mlp_node_exporter_infiniband_np_ecn_marked_roce_packets_received_total[2m])
            or rate(rdma_exporter_node_infiniband_np_ecn_marked_roce_packets_total[2m])
            or rate(mlp_rdma_exporter_infiniband_np_ecn_marked_roce_packets_total{exported_pod="", Pod="", pod=~"|.*exporter.*"}[2m])
          ), "any_node", ";", "nodename", "node", "kubernetes_node", "Hostname", "hostname", "instance"), "node", "$1", "any_node", `(?:[^;]*exporter[^;]*;|;)*(\d+\.\d+\.\d+\.\d+|\[.*\]|[^.:;]+).*`), "any_device", ";", "device", "Device"), "device", "$1", "any_device", `;*([^;]*).*`), "port", "1", "port", ``))
      - record: ibdoctor:pod_counter:rate
        labels: {kind: congestion, counter: np_ecn_marked_roce_packets}
        expr: |
          max by (cluster, node, device, port, namespace, pod) (label_replace(label_join(label_replace(label_join(label_replace(label_replace(label_join(label_replace(label_join((
            rate(rdma_exporter_pod_infiniband_np_ecn_marked_roce_packets_total[2m])
            or rate(mlp_rdma_exporter_infiniband_np_ecn_marked_roce_packets_total[2m])
          ), "any_node", ";", "nodename", "node", "kubernetes_node", "Hostname", "hostname", "instance"), "node", "$1", "any_node", `(?:[^;]*exporter[^;]*;|;)*(\d+\.\d+\.\d+\.\d+|\[.*\]|[^.:;]+).*`), "any_device", ";", "device", "Device"), "device", "$1", "any_device", `;*([^;]*).*`), "port", "1", "port", ``), "any_pod", ";", "exported_pod", "pod_name", "Pod", "pod"), "pod", "$1", "any_pod", `;;;.*exporter.*|;*([^;]*).*`), "any_namespace", ";", "pod", "exported_namespace", "pod_namespace", "Namespace", "namespace"), "namespace", "$1", "any_namespace", `;.*|[^;]*;+([^;]*).*`))
      - record: ibdoctor:port_counter:rate
        labels: {kind: congestion, counter: np_cnp_sent}
        expr: |
          max by (cluster, node, device, port) (label_replace(label_replace(label_join(label_replace(label_join((
            rate(ibdoctor_watch_congestion_total{counter="np_cnp_sent"}[2m])
            or rate(node_infiniband_np_cnp_packets_sent_total[2m])
            or rate(mlp_node_exporter_infiniband_np_cnp_packets_sent_total[2m])
            or rate(rdma_exporter_node_infiniband_np_cnp_sent_total[2m])
            or rate(mlp_rdma_exporter_infiniband_np_cnp_sent_total{exported_pod="", Pod="", pod=~"|.*exporter.*"}[2m])
          ), "any_node", ";", "nodename", "node", "kubernetes_node", "Hostname", "hostname", "instance"), "node", "$1", "any_node", `(?:[^;]*exporter[^;]*;|;)*(\d+\.\d+\.\d+\.\d+|\[.*\]|[^.:;]+).*`), "any_device", ";", "device", "Device"), "device", "$1", "any_device", `;*([^;]*).*`), "port", "1", "port", ``))
      - record: ibdoctor:pod_counter:rate
        labels: {kind: congestion, counter: np_cnp_sent}
        expr: |
          max by (cluster, node, device, port, namespace, pod) (label_replace(label_join(label_replace(label_join(label_replace(label_replace(label_join(label_replace(label_join((
            rate(rdma_exporter_pod_infiniband_np_cnp_sent_total[2m])
            or rate(mlp_rdma_exporter_infiniband_np_cnp_sent_total[2m])
          ), "any_node", ";", "nodename", "node", "kubernetes_node", "Hostname", "hostname", "instance"), "node", "$1", "any_node", `(?:[^;]*exporter[^;]*;|;)*(\d+\.\d+\.\d+\.\d+|\[.*\]|[^.:;]+).*`), "any_device", ";", "device", "Device"), "device", "$1", "any_device", `;*([^;]*).*`), "port", "1", "port", ``), "any_pod", ";", "exported_pod", "pod_name", "Pod", "pod"), "pod", "$1", "any_pod", `;;;.*exporter.*|;*([^;]*).*`), "any_namespace", ";", "pod", "exported_namespace", "pod_namespace", "Namespace", "namespace"), "namespace", "$1", "any_namespace", `;.*|[^;]*;+([^;]*).*`))
      - record: ibdoctor:port_counter:rate
        labels: {kind: congestion, counter: rp_cnp_handled}
        expr: |
          max by (cluster, node, device, port) (label_replace(label_replace(label_join(label_replace(label_join((
            rate(ibdoctor_watch_congestion_total{counter="rp_cnp_handled"}[2m])
            or rate(node_infiniband_rp_cnp_packets_handled_total[2m])
            or rate(mlp_node_exporter_infiniband_rp_cnp_packets_handled_total[2m])
            or rate(rdma_exporter_node_infiniband_rp_cnp_handled_total[2m])
            or rate(mlp_rdma_exporter_infiniband_rp_cnp_handled_total{exported_pod="", Pod="", pod=~"|.*exporter.*"}[2m])
          ), "any_node", ";", "nodename", "node", "kubernetes_node", "Hostname", "hostname", "instance"), "node", "$1", "any_node", `(?:[^;]*exporter[^;]*;|;)*(\d+\.\d+\.\d+\.\d+|\[.*\]|[^.:;]+).*`), "any_device", ";", "device", "Device"), "device", "$1", "any_device", `;*([^;]*).*`), "port", "1", "port", ``))
      - record: ibdoctor:pod_counter:rate
        labels: {kind: congestion, counter: rp_cnp_handled}
        expr: |
          max by (cluster, node, device, port, namespace, pod) (label_replace(label_join(label_replace(label_join(label_replace(label_replace(label_join(label_replace(label_join((
            rate(rdma_exporter_pod_infiniband_rp_cnp_handled_total[2m])
            or rate(mlp_rdma_exporter_infiniband_rp_cnp_handled_total[2m])
          ), "any_node", ";", "nodename", "node", "kubernetes_node", "Hostname", "hostname", "instance"), "node", "$1", "any_node", `(?:[^;]*exporter[^;]*;|;)*(\d+\.\d+\.\d+\.\d+|\[.*\]|[^.:;]+).*`), "any_device", ";", "device", "Device"), "device", "$1", "any_device", `;*([^;]*).*`), "port", "1", "port", ``), "any_pod", ";", "exported_pod", "pod_name", "Pod", "pod"), "pod", "$1", "any_pod", `;;;.*exporter.*|;*([^;]*).*`), "any_namespace", ";", "pod", "exported_namespace", "pod_namespace", "Namespace", "namespace"), "namespace", "$1", "any_namespace", `;.*|[^;]*;+([^;]*).*`))
      - record: ibdoctor:port_counter:rate
        labels: {kind: congestion, counter: rp_cnp_ignored}
        expr: |
          max by (cluster, node, device, port) (label_replace(label_replace(label_join(label_replace(label_join((
            rate(ibdoctor_watch_congestion_total{counter="rp_cnp_ignored"}[2m])
            or rate(node_infiniband_rp_cnp_ignored_packets_received_total[2m])
            or rate(mlp_node_exporter_infiniband_rp_cnp_ignored_packets_received_total[2m])
            or rate(rdma_exporter_node_infiniband_rp_cnp_ignored_total[2m])
            or rate(mlp_rdma_exporter_infiniband_rp_cnp_ignored_total{exported_pod="", Pod="", pod=~"|.*exporter.*"}[2m])
          ), "any_node", ";", "nodename", "node", "kubernetes_node", "Hostname", "hostname", "instance"), "node", "$1", "any_node", `(?:[^;]*exporter[^;]*;|;)*(\d+\.\d+\.\d+\.\d+|\[.*\]|[^.:;]+).*`), "any_device", ";", "device", "Device"), "device", "$1", "any_device", `;*([^;]*).*`), "port", "1", "port", ``))
      - record: ibdoctor:pod_counter:rate
        labels: {kind: congestion, counter: rp_cnp_ignored}
        expr: |
          max by (cluster, node, device, port, namespace, pod) (label_replace(label_join(label_replace(label_join(label_replace(label_replace(label_join(label_replace(label_join((
            rate(rdma_exporter_pod_infiniband_rp_cnp_ignored_total[2m])
            or rate(mlp_rdma_exporter_infiniband_rp_cnp_ignored_total[2m])
          ), "any_node", ";", "nodename", "node", "kubernetes_node", "Hostname", "hostname", "instance"), "node", "$1", "any_node", `(?:[^;]*exporter[^;]*;|;)*(\d+\.\d+\.\d+\.\d+|\[.*\]|[^.:;]+).*`), "any_device", ";", "device", "Device"), "device", "$1", "any_device", `;*([^;]*).*`), "port", "1", "port", ``), "any_pod", ";", "exported_pod", "pod_name", "Pod", "pod"), "pod", "$1", "any_pod", `;;;.*exporter.*|;*([^;]*).*`), "any_namespace", ";", "pod", "exported_namespace", "pod_namespace", "Namespace", "namespace"), "namespace", "$1", "any_namespace", `;.*|[^;]*;+([^;]*).*`))
      - record: ibdoctor:port_counter:rate
        labels: {kind: congestion, counter: rx_pause}
        expr: |
          max by (cluster, node, device, port) (label_replace(label_replace(label_join(label_replace(label_join((
            rate(ibdoctor_watch_congestion_total{counter="rx_pause"}[2m])
            or rate(node_infiniband_rx_pause_total[2m])
            or rate(mlp_node_exporter_infiniband_rx_pause_total[2m])
            or rate(rdma_exporter_node_infiniband_rx_pause_total[2m])
            or rate(mlp_rdma_exporter_infiniband_rx_pause_total{exported_pod="", Pod="", pod=~"|.*exporter.*"}[2m])
          ), "any_node", ";", "nodename", "node", "kubernetes_node", "Hostname", "hostname", "instance"), "node", "$1", "any_node", `(?:[^;]*exporter[^;]*;|;)*(\d+\.\d+\.\d+\.\d+|\[.*\]|[^.:;]+).*`), "any_device", ";", "device", "Device"), "device", "$1", "any_device", `;*([^;]*).*`), "port", "1", "port", ``))
      - record: ibdoctor:pod_counter:rate
        labels: {kind: congestion, counter: rx_pause}
        expr: |
          max by (cluster, node, device, port, namespace, pod) (label_replace(label_join(label_replace(label_join(label_replace(label_replace(label_join(label_replace(label_join((
            rate(rdma_exporter_pod_infiniband_rx_pause_total[2m])
            or rate(mlp_rdma_exporter_infiniband_rx_pause_total[2m])
          ), "any_node", ";", "nodename", "node", "kubernetes_node", "Hostname", "hostname", "instance"), "node", "$1", "any_node", `(?:[^;]*exporter[^;]*;|;)*(\d+\.\d+\.\d+\.\d+|\[.*\]|[^.:;]+).*`), "any_device", ";", "device", "Device"), "device", "$1", "any_device", `;*([^;]*).*`), "port", "1", "port", ``), "any_pod", ";", "exported_pod", "pod_name", "Pod", "pod"), "pod", "$1", "any_pod", `;;;.*exporter.*|;*([^;]*).*`), "any_namespace", ";", "pod", "exported_namespace", "pod_namespace", "Namespace", "namespace"), "namespace", "$1", "any_namespace", `;.*|[^;]*;+([^;]*).*`))
      - record: ibdoctor:port_counter:rate
        labels: {kind: congestion, counter: tx_pause}
        expr: |
          max by (cluster, node, device, port) (label_replace(label_replace(label_join(label_replace(label_join((
            rate(ibdoctor_watch_congestion_total{counter="tx_pause"}[2m])
            or rate(node_infiniband_tx_pause_total[2m])
            or rate(mlp_node_exporter_infiniband_tx_pause_total[2m])
            or rate(rdma_exporter_node_infiniband_tx_pause_total[2m])
            or rate(mlp_rdma_exporter_infiniband_tx_pause_total{exported_pod="", Pod="", pod=~"|.*exporter.*"}[2m])
          ), "any_node", ";", "nodename", "node", "kubernetes_node", "Hostname", "hostname", "instance"), "node", "$1", "any_node", `(?:[^;]*exporter[^;]*;|;)*(\d+\.\d+\.\d+\.\d+|\[.*\]|[^.:;]+).*`), "any_device", ";", "device", "Device"), "device", "$1", "any_device", `;*([^;]*).*`), "port", "1", "port", ``))
      - record: ibdoctor:pod_counter:rate
        labels: {kind: congestion, counter: tx_pause}
        expr: |
          max by (cluster, node, device, port, namespace, pod) (label_replace(label_join(label_replace(label_join(label_replace(label_replace(label_join(label_replace(label_join((
            rate(rdma_exporter_pod_infiniband_tx_pause_total[2m])
            or rate(mlp_rdma_exporter_infiniband_tx_pause_total[2m])
          ), "any_node", ";", "nodename", "node", "kubernetes_node", "Hostname", "hostname", "instance"), "node", "$1", "any_node", `(?:[^;]*exporter[^;]*;|;)*(\d+\.\d+\.\d+\.\d+|\[.*\]|[^.:;]+).*`), "any_device", ";", "device", "Device"), "device", "$1", "any_device", `;*([^;]*).*`), "port", "1", "port", ``), "any_pod", ";", "exported_pod", "pod_name", "Pod", "pod"), "pod", "$1", "any_pod", `;;;.*exporter.*|;*([^;]*).*`), "any_namespace", ";", "pod", "exported_namespace", "pod_namespace", "Namespace", "namespace"), "namespace", "$1", "any_namespace", `;.*|[^;]*;+([^;]*).*`))
      - record: ibdoctor:port_burst:bytes_per_second
        expr: |
          max by (cluster, node, device, port, direction, stat) (label_replace(label_join(max_over_time(ibdoctor_watch_bytes_per_second{stat=~"max|p90"}[1m]), "any_node", ";", "nodename", "node", "kubernetes_node", "Hostname", "hostname", "instance"), "node", "$1", "any_node", `(?:[^;]*exporter[^;]*;|;)*(\d+\.\d+\.\d+\.\d+|\[.*\]|[^.:;]+).*`))
      - record: ibdoctor:port_link:bytes_per_second
        expr: |
          max by (cluster, node, device, port) (label_replace(label_join((ibdoctor_watch_link_bytes_per_second or node_infiniband_rate_bytes_per_second), "any_node", ";", "nodename", "node", "kubernetes_node", "Hostname", "hostname", "instance"), "node", "$1", "any_node", `(?:[^;]*exporter[^;]*;|;)*(\d+\.\d+\.\d+\.\d+|\[.*\]|[^.:;]+).*`)) > 0
