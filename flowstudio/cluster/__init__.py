"""The service on several machines: DBOS queues, recovers and times runs, and PostgreSQL stores them."""

from importlib.util import find_spec

from flowstudio.store.errors import StoreError

if find_spec("dbos") is None:
    raise StoreError('A cluster needs an extra. In the project folder, run: pip install ".[cluster]"')
