import pytest

from tiebreak.inputs import InputOptions, read_items
from tiebreak.review.errors import InputError


@pytest.fixture
def save(tmp_path):
    def save(name, content):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return save


@pytest.fixture
def read():
    def read(source, kind=None, **options):
        return list(read_items(source, InputOptions(**options), kind))

    return read


@pytest.fixture
def refusal(read):
    def refusal(source, kind=None, **options):
        with pytest.raises(InputError) as caught:
            read(source, kind, **options)
        return str(caught.value)

    return refusal
