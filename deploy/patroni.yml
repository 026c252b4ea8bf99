# Patroni 4.1, the same on every node.  Start it with run_patroni.py.  Names,
# addresses and passwords come from PATRONI_* variables, and the endpoint's
# address from a file of the node's own: see doc/cluster.md.
scope: dynamo

bootstrap:
  initdb:
    - encoding: UTF8
    - locale: C.UTF-8
    - data-checksums

  # Even in strict mode, Patroni 4.1 names no standby in a new cluster, or when
  # a leader restarts alone.  The base file then keeps commits waiting.
  post_bootstrap: >-
    psql --no-psqlrc --quiet --set ON_ERROR_STOP=1
    --command "CREATE EXTENSION dynamo"
    --command "COPY (VALUES ($$synchronous_standby_names = '*'$$))
    TO PROGRAM 'cat >>postgresql.base.conf'"
    --command "SELECT pg_reload_conf()"

  # Read once, when the cluster is made.  Later, use "patronictl edit-config".
  dcs:
    # A lost leader is replaced when its lease ends.  Patroni allows no less
    # than 20 s, nor less than loop_wait + 2 * retry_timeout.
    ttl: 20
    loop_wait: 2
    retry_timeout: 6
    primary_start_timeout: 10

    # A commit waits for either standby, and for ever if there is none.
    synchronous_mode: quorum
    synchronous_mode_strict: true
    synchronous_node_count: 1

    # What the best standby lacks was never acknowledged, however much it is.
    maximum_lag_on_failover: 1099511627776

    # An earlier leader can have more WAL than the rest, and still lack writes.
    check_timeline: true

    # One for each database with streams, named after its OID.  Patroni copies
    # these to the standbys, and drops any others.
    slots:
      dynamo_5:
        type: logical
        database: postgres
        plugin: dynamo

    # Those for other regions.  A new leader makes its own.
    ignore_slots:
      - type: logical
        plugin: pgoutput

    postgresql:
      use_slots: true
      use_pg_rewind: true
      remove_data_directory_on_rewind_failure: true
      basebackup:
        checkpoint: fast
      pg_hba:
        - local all all scram-sha-256
        - host all all all scram-sha-256
        - host replication all all scram-sha-256
      parameters:
        shared_preload_libraries: dynamo
        dynamo.http_port: 8000

        # Patroni would set these to PostgreSQL's defaults, not dynamo's.
        max_worker_processes: 128
        max_locks_per_transaction: 256
        max_replication_slots: 64
        max_wal_senders: 32

        wal_level: logical
        dynamo.permanent_slot: "on"
        hot_standby_feedback: "on"
        # Patroni leaves this out where the server has no such setting.
        output_plugin_libraries: pgoutput, test_decoding, dynamo

        synchronous_commit: "on"
        # A new leader cannot commit until a standby has found it.
        wal_retrieve_retry_interval: 500ms

etcd3:
  protocol: https

# A deposed leader can commit nothing, so its machine need not be reset.
watchdog:
  mode: "off"
