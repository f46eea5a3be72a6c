"""The worker's entry point, and the only place where anything is patched for gevent."""

if __name__ == "__main__":
    from gevent import monkey

    monkey.patch_all()

    from tiebreak.workers.consumer import main

    main()
