import subprocess

from engine.spark import class_archive
from engine.spark.class_archive import ClassArchive
from engine.spark.java import find_java
from engine.spark.process import class_path
from tests.stack.floegate import wait_until


def test_an_idle_spark_archives_its_classes_for_the_next_start(tmp_path, monkeypatch):
    monkeypatch.setattr(class_archive, "_IDLE_SECONDS", 0)
    java = find_java()

    def run(archive, *options):
        command = [java, archive.java_option, *options, "-cp", class_path([]), "org.apache.ivy.Main", "-version"]
        return subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True).stdout

    first = ClassArchive(java, [], tmp_path)
    run(first)
    first.tend(tmp_path, is_idle=False)
    assert not (tmp_path / "classes.lock").exists()
    wait_until(lambda: first.tend(tmp_path, is_idle=True) or list(tmp_path.glob("*.jsa")), 300)
    loaded = run(ClassArchive(java, [], tmp_path), "-Xlog:class+load")
    assert "org.apache.ivy.Main source: shared objects file" in loaded
