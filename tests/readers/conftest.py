import pytest


@pytest.fixture
def save(tmp_path):
    """Return a function that writes texts by their paths, and returns the folder."""

    def save(files):
        for name, text in files.items():
            (tmp_path / name).parent.mkdir(exist_ok=True)
            (tmp_path / name).write_text(text)
        return tmp_path

    return save
