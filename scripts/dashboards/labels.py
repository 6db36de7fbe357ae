"""PromQL that gives every exporter's series the same labels."""

# An address stays whole. A name ends at its first dot, as in ibdoctor_unfit_host.
_HOST = r"(\d+\.\d+\.\d+\.\d+|\[.*\]|[^.:;]+).*"


def copy(series, label, source, pattern="(.+)", value="$1"):
    return f'label_replace({series}, "{label}", "{value}", "{source}", `{pattern}`)'


def first_of(series, label, sources, pattern=";*([^;]*).*"):
    """The joined label stays until the next aggregation, so that no two series become one too early."""
    quoted = ", ".join(f'"{source}"' for source in sources.split())
    return copy(f'label_join({series}, "any_{label}", ";", {quoted})', label, f"any_{label}", pattern)


def with_node(series, sources="nodename node kubernetes_node Hostname hostname instance"):
    """On Kubernetes a host name can be the exporter's own pod, which is passed over."""
    return first_of(series, "node", sources, f"(?:[^;]*exporter[^;]*;|;)*{_HOST}")


def with_pod(series):
    """Without honor_labels, `pod` and `namespace` are the exporter's own, even on a device that is free."""
    named = first_of(series, "pod", "exported_pod pod_name Pod pod", ";;;.*exporter.*|;*([^;]*).*")
    spaces = "pod exported_namespace pod_namespace Namespace namespace"
    return first_of(named, "namespace", spaces, ";.*|[^;]*;+([^;]*).*")


def with_port(series):
    """rdma_exporter gives no port number."""
    return copy(first_of(series, "device", "device Device"), "port", "port", "", "1")


def of_kubernetes(series):
    """kube-state-metrics speaks of other nodes and pods, so its own address never stands in for one."""
    for label in ("namespace", "pod", "container"):
        series = first_of(series, label, f"exported_{label} {label}")
    return first_of(series, "node", "exported_node node", f";?{_HOST}")
