"""The families that the capacity review joins to what is held."""

from exporter.core.gpu.prices import folded, priced_skus
from exporter.core.inventory.report import Report
from exporter.core.model.policies import Namespace
from exporter.core.model.records import Kind
from exporter.core.model.settings import Settings, label_name
from exporter.core.pools.ledger import scalable_gpus_by_sku
from exporter.views.metrics.families import Family


def review_families(settings: Settings) -> list[Family[Report]]:
    keys = settings.namespace_labels
    return [
        Family(
            "namespace_info",
            " ".join(["namespace", *map(label_name, keys)]),
            "Always 1, with a label_<name> for each of namespaceLabels. Absent without those.",
            lambda report: [
                ((name, *(record.labels.get(key, "") for key in keys)), 1)
                for name, record in sorted(
                    report.records.get(Kind.NAMESPACES, {}).items() if keys else ()
                )
                if isinstance(record, Namespace)
            ],
        ),
        Family(
            "gpu_hourly_price",
            "sku",
            "What one costs an hour, by gpuPrices.",
            lambda report: sorted(
                ((sku or folded(key),), settings.gpu_prices[key])
                for key, sku in priced_skus(settings, report.skus()).items()
            ),
        ),
        Family(
            "sku_scalable_gpus",
            "sku",
            "GPUs of this type that pools may add, in any shape. Absent if unbounded or unknown.",
            lambda report: [
                ((sku,), gpus)
                for sku, gpus in scalable_gpus_by_sku(report.pools, report.shapes).items()
            ],
        ),
    ]
