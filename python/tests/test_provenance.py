"""Repeating, comparing and exporting a run, from Python."""

import tarfile
from pathlib import Path


def test_a_run_is_repeated_compared_and_exported(user, cluster):
    user.write({"job.sh": "echo $WORD\n"})
    first = cluster.submit(run=["bash", "job.sh"], env={"WORD": "one"})
    user.write({"job.sh": "echo edited\n"})
    second = cluster.submit(from_=first.id, env={"WORD": "two"})

    assert b"".join(second.logs(follow=True)) == b"two\n"
    status = second.wait()
    assert (status.from_, status.command) == (first.id, "bash job.sh")
    assert first.diff(second).settings == ["env"]
    assert [(file.path, file.change) for file in first.diff().files] == [("job.sh", "changed")]
    with tarfile.open(second.export(to=Path("run.tar.gz")).file) as archive:
        assert archive.extractfile(f"{second.id}/code/job.sh").read() == b"echo $WORD\n"
