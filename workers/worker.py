"""The worker's entry point, and the only place where anything is patched for gevent."""

if __name__ == "__main__":
    import gc

    # Start-up makes many objects and no garbage. The collector is back on once the worker is ready.
    gc.disable()

    from gevent import config, monkey

    config.track_greenlet_tree = False
    monkey.patch_all()

    from tiebreak.workers.consumer import main

    main()
