"""Run Patroni 4.1 so that a leader which has been replaced cannot take the lead back.

The new leader's key can vanish from etcd, because a member of etcd that was paused may revoke
leases as it wakes. If the old leader wakes at that moment too, Patroni lets it make the key
again. The other nodes are then rewound to it, and lose every write since the failover.

This takes Patroni's own arguments, and needs Patroni's Python: see doc/cluster.md.
"""

import logging
import sys
from typing import Any

from patroni.__main__ import main
from patroni.dcs.etcd3 import PatroniEtcd3Client
from patroni.ha import Ha
from patroni.version import __version__

stock_txn = PatroniEtcd3Client.txn
stock_is_healthiest_node = Ha.is_healthiest_node


def txn_without_fallback(
    client: PatroniEtcd3Client, compare: Any, success: Any, failure: Any = None, **options: Any
) -> Any:
    """Only the renewal of the leader's key has a failure branch, which makes a missing key."""
    return stock_txn(client, compare, success, **options)


def is_healthiest_node(ha: Ha) -> bool:
    """A primary finds no leader's key. Patroni asks only etcd, which hears of a failover late."""
    if ha.state_handler.is_primary() and not ha.is_paused():
        timeline = ha.state_handler.get_primary_timeline()
        others = [member for member in ha.cluster.members if member.name != ha.state_handler.name]
        for status in ha.fetch_nodes_statuses(others):
            if status.timeline > timeline:
                logging.warning("%s is on a later timeline", status.member.name)
                return False
    return bool(stock_is_healthiest_node(ha))


if __name__ == "__main__":
    if not __version__.startswith("4.1."):
        sys.exit(f"this needs Patroni 4.1, and has found {__version__}")
    PatroniEtcd3Client.txn = txn_without_fallback
    Ha.is_healthiest_node = is_healthiest_node
    main()
