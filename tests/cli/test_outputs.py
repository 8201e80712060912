"""No command destroys or exposes what it did not make."""

import os
import shutil
import signal
from pathlib import Path

import ase.io
import pytest
from ase.calculators.emt import EMT
from folders import TRAIN, results, state
from jobs import ENDLESS, Job, the_error
from program import refusal, run

WRITER = "trainer.callbacks=[{_target_:nequip.train.callbacks.TestTimeXYZFileWriter,out_file:mine}]"


def mode(path):
    return Path(path).stat().st_mode & 0o777


def contents(folder):
    return {path: data for path, (_, data) in state(folder).items()}


def test_predict_replaces_only_earlier_predictions(work, trained):
    predict = ["predict", trained, "test.xyz", "--threads=1", "-o"]
    Path("empty.xyz").touch()
    for name in ("empty.xyz", "out.xyz.gz", "out.xyz.gz", "out.xyz", "out.xyz"):
        run(*predict, name)

    frames = ase.io.read("out.xyz", ":")
    for atoms in frames:
        atoms.calc = EMT()
        atoms.get_forces()
    ase.io.write("relabelled.xyz", frames)
    Path("extended.xyz").write_text(Path("out.xyz").read_text() + Path("train.xyz").read_text())
    shutil.copy(trained / "model.safetensors", "model")
    Path("link.xyz").symlink_to("train.xyz")
    before = state()
    for name in ("train.xyz", "relabelled.xyz", "extended.xyz", "model", "config.yaml", "link.xyz"):
        assert f"{name} is there already" in refusal(*predict, name)
    assert state() == before


def test_labels_that_arrive_during_a_prediction_are_kept(work, trained):
    os.mkfifo("pipe.xyz")
    with Job("predict", trained, "pipe.xyz", "-o", "out.xyz", "--threads=1") as job:
        with open("pipe.xyz", "w") as pipe:
            shutil.copy("train.xyz", "out.xyz")
            pipe.write(Path("test.xyz").read_text())
        job.end(2)
    assert Path("out.xyz").read_text() == Path("train.xyz").read_text()


def test_fresh_replaces_neither_labels_nor_the_log_of_another_program(work):
    shutil.copy("train.xyz", "mine_dataset0.xyz")
    Path("logs").mkdir()
    Path("logs/metrics.csv").write_bytes(b"epoch,loss,step\r\n0,1.5,9\r\n")
    logger = "+trainer.logger={_target_:lightning.pytorch.loggers.CSVLogger,save_dir:logs,name:'',version:''}"
    before = state()
    assert "is not an earlier prediction" in refusal(*TRAIN, WRITER, "--fresh")
    assert "is not a log of Lockstep's" in refusal(*TRAIN, logger, "--fresh")
    assert state() == before


def test_a_run_whose_folder_was_replaced_stops(work, trained):
    with Job(*TRAIN, *ENDLESS, "--out=run") as job:
        job.await_epoch()
        job.process.send_signal(signal.SIGSTOP)
        os.waitpid(job.pid, os.WUNTRACED)
        shutil.rmtree("run")
        shutil.copytree(trained, "run")
        before = contents("run")
        job.process.send_signal(signal.SIGCONT)
        job.process.terminate()
        assert "run" in the_error(job.end(1)[1])
    assert contents("run") == before


@pytest.mark.parametrize("link", [os.link, os.symlink])
def test_extending_a_copy_made_of_links_leaves_the_original(link, work, trained):
    shutil.copytree(trained, "original")
    shutil.copytree(work / "original", "copy", copy_function=link)
    run(*TRAIN, "trainer.max_epochs=4", "--out=copy")
    assert results("original") == results(trained)
    assert Path("copy/metrics.csv").read_bytes().startswith(results(trained)[1][:500])


def test_outputs_are_as_private_as_their_sources(work, trained):
    Path("test.xyz").chmod(0o600)
    run(*TRAIN, WRITER, "--out=run")
    run("predict", trained, "test.xyz", "-o", "out.xyz")
    run("export", "run", "-o", "out.ckpt")
    run("report", "run", "-o", "out.html")
    made = [
        *Path().glob("out.*"),
        *Path("run/checkpoints").glob("*.ckpt"),
        "mine_dataset0.xyz",
        "run/report.html",
    ]
    assert {mode(path) for path in made} == {0o600}
    run("predict", trained, "train.xyz", "-o", "open.xyz")
    assert mode("open.xyz") == mode("train.xyz")


def test_the_next_run_tidies_and_completes(work):
    run(*TRAIN, "--out=run")
    Path("run/report.html").rename("run/report.html.lockstep-4242.part")
    Path("out.xyz.lockstep-4242.part").write_text("half")
    Path("out.xyz.1.part").write_text("the user's")
    assert "only its missing report was written" in run(*TRAIN, "--out=run").stdout
    assert "</html>" in Path("run/report.html").read_text()
    run("predict", "run", "test.xyz", "-o", "out.xyz")
    assert [path.name for path in work.rglob("*.part")] == ["out.xyz.1.part"]


def test_fresh_keeps_the_old_run_until_the_new_one_has_something_to_save(work, trained):
    shutil.copytree(trained, "run")
    before = contents("run")
    fresh = [*TRAIN, "--out=run", "--fresh"]
    run(*fresh, "training_module.optimizer.lr=1e30", status=1)
    assert contents("run") == before

    Path("long.xyz").write_text(Path("train.xyz").read_text() * 200)
    with Job(*fresh, "data.split_dataset={file_path:long.xyz,train:3197,val:3}") as job:
        assert any("folder" in line for line in job.process.stdout)
        job.process.kill()
        job.end(-signal.SIGKILL)
    assert contents("run") == before


@pytest.mark.parametrize("option", ["--ranks=2", "+trainer.enable_checkpointing=false"])
def test_a_run_that_replaces_another_is_as_if_it_were_the_first(option, work, trained):
    run(*TRAIN, "--out=run", "data.seed=8", "trainer.max_epochs=5")
    run(*TRAIN, "--out=run", "--fresh", option)
    assert results("run") == results(trained)
    run(*TRAIN, "--out=run", "--fresh", "trainer.max_epochs=1")
    run(*TRAIN, "--out=run")
    assert results("run") == results(trained)
    assert "step-000000020.ckpt" not in os.listdir("run/checkpoints")


def test_a_model_checkpoint_never_takes_the_name_of_another_file(work):
    Path("best.ckpt").write_text("nequip's")
    keeper = (
        "lightning.pytorch.callbacks.ModelCheckpoint,dirpath:.,filename:best,enable_version_counter:false"
    )
    run(*TRAIN, f"trainer.callbacks=[{{_target_:{keeper}}}]")
    assert Path("best.ckpt").read_text() == "nequip's"
    assert sorted(map(str, Path().glob("*.ckpt"))) == ["best-v1.ckpt", "best.ckpt"]
