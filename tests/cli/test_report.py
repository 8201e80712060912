"""report.html and `lockstep report`."""

import base64
import csv
import json
import math
import re
import shutil
import signal
from pathlib import Path
from xml.etree import ElementTree

import ase.io
import numpy as np
import pytest
from ase.data import chemical_symbols
from browser import CHROMIUM, Browser
from jobs import ENDLESS, Job, wait_until
from program import MODEL, ROOT, logged, refusal, run, summary

TRAIN = ("train", "config.yaml", "--out", "run")
MARKUP = "</td><script>document.title='x'</script><img src=x>&amp;"
FORMULA = '=1+1,"x"'
METRICS = ["per_atom_energy", "forces", "stress"]


def page(path="run/report.html"):
    """As XML, which lets no unescaped character and no open element pass."""
    text = Path(path).read_text()
    assert len(text.encode()) < 5e6
    assert not re.search(r'(d|x|y|width|style)="[^"]*(nan|inf)', text)
    return ElementTree.fromstring(text[text.index("<main>") : text.index("</body>")])


def words(element):
    return " ".join("".join(element.itertext()).split())


def section(main, name):
    return main.find(f"section[@id='{name}']")


def rows(element):
    """Of its first table. A cell is its exact value, in the model's unit, if it has one."""
    return [
        [words(cell) if cell.find("data") is None else float(cell.find("data").get("value")) for cell in row]
        for row in element.find(".//tbody")
    ]


def errors(main):
    return rows(main.find(".//table[@id='errors']"))


def notes(main):
    return " ".join(map(words, main.findall("p[@class='note']")))


def mae_and_rmse(differences):
    return [np.abs(differences).mean(), np.sqrt(np.square(differences).mean())]


def write_crystals(path, count, elements, config_type, seed):
    """With random labels, which no model can learn."""
    random = np.random.default_rng(seed)
    with Path(path).open("wb") as file:
        for index in range(count):
            stress = random.normal(scale=0.01, size=(3, 3))
            keys = f'energy={random.normal():f} stress="{" ".join(map(str, (stress + stress.T).flat))}"'
            keys += ' Lattice="4 0 0 0 4 0 0 0 4" Properties=species:S:1:pos:R:3:forces:R:3'
            file.write(f'3\n{keys} config_type="'.encode() + config_type(index) + b'"\n')
            for atom in range(3):
                numbers = [*(1.3 * atom + random.normal(scale=0.1, size=3)), *random.normal(size=3)]
                symbol = elements[(3 * index + atom) % len(elements)]
                file.write(f"{symbol} {' '.join(f'{x:.6f}' for x in numbers)}\n".encode())


WITH_STRESS = [
    "training_module.loss._target_=nequip.train.EnergyForceStressLoss",
    "training_module.val_metrics._target_=nequip.train.EnergyForceStressMetrics",
]


@pytest.fixture(scope="module")
def crystals(pristine, tmp_path_factory):
    """A run with stress and config_types, where every text is awkward."""
    folder = tmp_path_factory.mktemp("<b>&")
    names = [MARKUP.encode(), b"caf\xe9 \x1b\xe2\x80\xae", "δ-Fe".encode(), b"W" * 5000]
    write_crystals(folder / "train.xyz", 16, "HCO", lambda index: names[index % 4], seed=1)
    write_crystals(folder / "test.xyz", 12, "HCO", lambda index: names[index % 4], seed=2)
    term = {"name": MARKUP[:30], "field": "forces", "metric": {"_target_": "nequip.train.MeanAbsoluteError"}}
    config = (pristine / "config.yaml").read_text() + f"remark: {json.dumps(MARKUP)}\n"
    config = config.replace("ForceMetrics}", f"ForceMetrics, extra_metrics: [{json.dumps(term)}]}}")
    (folder / "config.yaml").write_text(config)
    logger = f"{{_target_:lightning.pytorch.loggers.CSVLogger,save_dir:logs,prefix:'{FORMULA}'}}"
    run(*TRAIN, *WITH_STRESS, f"+trainer.logger={logger}", "--ranks=2", cwd=folder)
    return folder


def test_the_errors_are_those_of_the_test_command(crystals):
    main = page(crystals / "run/report.html")
    result = run("test", "run/model.safetensors", "test.xyz", "--json", cwd=crystals)
    measured = json.loads(result.stdout)
    expected = [measured[f"test0_epoch/{name}_{kind}"] for name in METRICS for kind in ("mae", "rmse")]
    assert [row[:3] for row in errors(main)] == [
        ["Test", "test.xyz", "12"],
        ["Validation", "train.xyz", "3"],
        ["Training", "train.xyz", "13"],
    ]
    assert errors(main)[0][3:] == pytest.approx(expected, rel=1e-6)
    assert "12 test frames of test.xyz, which were held out" in words(main)
    figure = words(main.findall(".//p[@class='figure']")[1]).replace(",", "").split()
    assert (float(figure[0]), figure[1]) == (pytest.approx(1000 * expected[2], rel=5e-3), "meV/Å")
    species = {row[0]: row[2] for row in rows(section(main, "species"))}
    assert species == pytest.approx({s: measured[f"test0_epoch/per_type_forces_mae_{s}"] for s in "HCO"})
    assert [words(title) for title in section(main, "parity")[2].iter("h3")] == ["Energy", "Force", "Stress"]
    times = summary(crystals / "run")["step_seconds"]
    assert [row[2:6] for row in rows(section(main, "time"))] == [
        pytest.approx([seconds[rank] for seconds in times.values()]) for rank in (0, 1)
    ]


def test_the_groups_and_worst_frames_are_those_of_the_predictions(crystals, tmp_path):
    main = page(crystals / "run/report.html")
    plain = re.sub(rb'config_type=".*"', b"", (crystals / "test.xyz").read_bytes())
    (tmp_path / "plain.xyz").write_bytes(plain)
    run("predict", crystals / "run/model.safetensors", "plain.xyz", "-o", "out.xyz", cwd=tmp_path)
    frames = ase.io.read(tmp_path / "out.xyz", ":")
    labels = np.array([frame.arrays["original_dataset_forces"] for frame in frames])
    wrong = np.array([frame.get_forces() for frame in frames]) - labels

    groups = {row[0]: row[4:6] for row in rows(section(main, "config-types"))}
    assert groups["δ-Fe"] == pytest.approx(mae_and_rmse(wrong[2::4]), rel=1e-5)
    assert list(groups.values()) == sorted(groups.values(), key=lambda pair: -pair[1])
    spread = main.findall(".//dl")[1][2].find("dd/data")
    assert float(spread.get("value")) == pytest.approx(labels.std())

    by_frame = np.sqrt(np.square(wrong).mean(axis=(1, 2)))
    worst = rows(section(main, "worst").findall(".//table")[1])
    assert [int(row[0]) - 1 for row in worst] == list(np.argsort(-by_frame)[:8])
    for number, line, _, _, error, atom in worst:
        index = int(number) - 1
        assert (int(line), error) == (5 * index + 1, pytest.approx(by_frame[index], rel=1e-5))
        at = np.abs(wrong[index]).max(axis=1).argmax()
        assert atom == f"{'HCO'[at]} {at + 1}"


def test_a_dimer_curve_is_the_models_and_marks_the_closest_pair_of_the_data(work):
    run(
        *TRAIN,
        "~data.split_dataset",
        "+data.train_file_path=train.xyz",
        "~trainer.callbacks",
        "~training_module.lr_scheduler",
    )
    assert "val" not in words(section(page(), "learning")).lower()
    (figure,) = [f for f in section(page(), "dimers").iter("figure") if words(f[0]) == "H\N{EN DASH}O"]
    distances = [
        frame.get_all_distances()[np.ix_(frame.numbers == 1, frame.numbers == 8)].min(initial=9)
        for frame in ase.io.read("train.xyz", ":")
    ]
    assert float(figure.find(".//data").get("value")) == pytest.approx(min(distances))

    line = figure.find(".//path[@class='line c0']").get("d")
    x, y = np.array(line[1:].split(), float).reshape(-1, 2).T
    ase.io.write(
        "pairs.xyz", [ase.Atoms("HO", [(0, 0, 0), (r, 0, 0)]) for r in np.linspace(0.28, 3.5, len(x))]
    )
    run("predict", "run/model.safetensors", "pairs.xyz", "-o", "out.xyz")
    energies = np.array([frame.get_potential_energy() for frame in ase.io.read("out.xyz", ":")])
    shown = (y > 0) & (y < 150)
    assert np.corrcoef(y[shown], energies[shown])[0, 1] < -0.9999


def test_text_stays_text_in_the_page_and_in_csv(crystals):
    main = page(crystals / "run/report.html")
    names = {row[0] for row in rows(section(main, "config-types"))}
    assert names == {MARKUP, r"caf\xe9 \x1b\xe2\x80\xae", "δ-Fe", "W" * 100 + "…"}
    assert MARKUP[:30] in [words(title) for title in section(main, "learning").iter("h3")]
    assert "<script>" in words(main.find(".//pre"))
    assert "<b>&" in words(section(main, "settings").find(".//table"))

    (log,) = crystals.glob("logs/**/metrics.csv")
    heading, *lines = csv.reader(log.read_text().splitlines())
    assert f"'{FORMULA}-val0_epoch/{MARKUP[:30]}" in heading
    assert {len(line) for line in lines} == {len(heading)}


@pytest.mark.skipif(not CHROMIUM, reason="scripts/setup.sh found no Chromium")
def test_in_a_browser_it_loads_nothing_runs_nothing_and_fits(crystals, trained, tmp_path):
    run("report", crystals / "run", trained, "-o", tmp_path / "both.html")
    backgrounds = set()
    with Browser(tmp_path / "profile") as browser:
        for path, width, scheme in [
            (tmp_path / "both.html", 360, "light"),
            (crystals / "run/report.html", 360, "dark"),
            (crystals / "run/report.html", 1200, "light"),
        ]:
            browser.open(path, width, scheme)
            assert [e["request"]["url"] for e in browser.heard("Network.requestWillBeSent")] == [
                path.as_uri()
            ]
            assert browser.value("document.querySelectorAll('script, img, a').length") == 0
            assert MARKUP in browser.value("document.body.innerText")
            assert browser.value("document.documentElement.scrollWidth") <= width
            assert browser.value("document.querySelector('#parity .d0').getBoundingClientRect().width") > 50
            assert browser.heard("Log.entryAdded") == []
            backgrounds.add(browser.value("getComputedStyle(document.body).backgroundColor"))
        assert len(backgrounds) == 2

        script = "Object.assign(document.createElement('script'), {text: 'document.title = 1'})"
        assert browser.value(f"document.body.append({script}), document.title") == "run · Lockstep"
        printed = base64.b64decode(browser.call("Page.printToPDF")["data"])
        assert 2 <= len(re.findall(rb"/Type /Page\b", printed)) <= 6


def test_rebuilding_gives_the_same_page_and_changes_nothing_else(work):
    run(*TRAIN)
    files = {path: path.read_bytes() for path in work.rglob("*") if path.is_file()}
    Path("run/report.html").unlink()
    result = run("report", "run", "--threads=1")
    assert (result.stdout, result.stderr) == ("Wrote run/report.html\n", "")
    assert {path: path.read_bytes() for path in work.rglob("*") if path.is_file()} == files
    assert run("report", "run", "-o", "/dev/stdout").stdout == Path("run/report.html").read_text()


def test_data_that_moved_or_changed_is_named_and_never_measured_in_its_place(work):
    run(*TRAIN)
    whole = errors(page())
    Path("test.xyz").rename("run/test.xyz")
    assert run("report", "run").stderr == ""
    assert errors(page()) == whole

    Path("run/test.xyz").unlink()
    assert "test.xyz is missing" in run("report", "run").stderr
    assert "test.xyz is missing" in notes(page())
    assert errors(page())[0] == pytest.approx(["Test", "as last logged", "\N{EN DASH}", *whole[0][3:]])
    assert errors(page())[1:] == whole[1:]

    ase.io.write("train.xyz", ase.io.read("train.xyz", "::-1"))  # the split would now leak
    run("report", "run")
    assert "`val` frames of" in notes(page())
    assert [part.get("id") for part in page().findall("section")] == [
        "learning",
        "dimers",
        "time",
        "settings",
    ]


def test_a_live_run_is_left_alone_and_a_stopped_one_says_so(work):
    with Job(*TRAIN, *ENDLESS, "--threads=1", "--quiet") as job:
        wait_until(lambda: list(Path("run").glob("checkpoints/*.ckpt")))
        run("report", "run", "--threads=1")
        assert "Not finished" in words(page())
        assert "newest checkpoint" in words(page())
        assert section(page(), "parity") is not None
        job.process.send_signal(signal.SIGTERM)
        job.end(75)
    assert "Interrupted" in words(page())
    assert errors(page())[0][-2] == pytest.approx(logged(work / "run", "val0_epoch/forces_mae")[-1])
    run("report", "run")
    assert "Interrupted" in words(page())
    assert (notes(page()), errors(page())[0][:3]) == ("", ["Test", "test.xyz", "4"])


def test_a_folder_of_the_first_release(tmp_path):
    shutil.copytree(ROOT / "tests/fixtures/formats/run-v1", tmp_path / "run")
    config = tmp_path / "run/config.yaml"
    config.write_text("# The resolved config of a Lockstep run.\n" + config.read_text())
    (tmp_path / "run/checkpoints").mkdir()
    (tmp_path / "run/step-6.ckpt").rename(tmp_path / "run/checkpoints/step-000000006.ckpt")
    assert run("report", tmp_path / "run").stderr == ""
    main = page(tmp_path / "run/report.html")
    assert "after step 6" in words(main)
    assert section(main, "parity") is not None


def test_a_diverged_run_shows_why_and_keeps_its_wild_frame_in_sight(work):
    frames = ase.io.read("train.xyz", ":")
    frames[6].calc.results["forces"][0, 0] = 1e25
    ase.io.write("wild.xyz", frames)
    data = "+data={train_file_path:wild.xyz,val_file_path:test.xyz,train_dataloader:{shuffle:false}}"
    options = [f"{MODEL}.per_type_energy_scales=1.0", "lockstep.checkpoint_interval=0"]
    assert "is not finite" in run(*TRAIN, "~data.split_dataset", data, *options, status=1).stderr
    main = page()
    assert "Training failed" in notes(main)
    assert "some training labels are wrong" in notes(main)
    assert rows(section(main, "worst").findall(".//table")[-1])[0][0] == "7"
    assert "drawn at the edge: 1." in words(section(main, "parity"))


def test_labels_that_are_missing_and_frames_that_were_trained_on(work):
    frames = ase.io.read("train.xyz", ":")
    for frame in frames:
        del frame.calc.results["forces"]
    ase.io.write("train.xyz", frames)
    frames[0].calc.results["energy"] = math.nan
    ase.io.write("test.xyz", frames)
    only = [
        f"training_module.{key}._target_=nequip.train.EnergyOnly{kind}"
        for key, kind in [("loss", "Loss"), ("val_metrics", "Metrics")]
    ]
    run(
        *TRAIN,
        *only,
        f"{MODEL}.per_type_energy_scales=1.0",
        "+training_module.val_metrics.ignore_nan={total_energy:true}",
    )
    main = page()
    assert [words(title) for title in section(main, "parity")[2].iter("h3")] == ["Energy"]
    assert "15 frames" in words(section(main, "parity")[2].find(".//figcaption"))
    assert errors(main)[0][3] == pytest.approx(
        summary(work / "run")["metrics"]["test0_epoch/per_atom_energy_mae"]
    )
    assert "the model has trained on 13 of the 16 frames" in notes(main)
    assert "held out" not in words(main)


def test_the_worst_frames_of_several_training_files_name_their_own(work):
    data = "+data={train_file_path:[train.xyz,test.xyz],val_file_path:test.xyz}"
    run(*TRAIN, "~data.split_dataset", data, "run=[train]")
    assert errors(page())[-1][:3] == ["Training", "several files", "20"]
    for path, number, _, atoms, *_ in rows(section(page(), "worst").findall(".//table")[-1]):
        assert len(ase.io.read(Path(path).name, int(number) - 1)) == int(atoms)


def test_runs_side_by_side(work, trained):
    run(*TRAIN, "training_module.optimizer.lr=0.02")
    assert run("report", "run", trained).stdout == "Wrote comparison.html\n"
    main = page("comparison.html")
    expected = [summary(folder)["metrics"]["test0_epoch/forces_mae"] for folder in (work / "run", trained)]
    assert [row[-2] for row in errors(main)] == pytest.approx(expected)
    differences = {row[0]: row[1:] for row in rows(section(main, "settings"))}
    assert list(map(float, differences["training_module.optimizer.lr"])) == [0.02, 0.01]
    assert "trainer.max_epochs" not in differences


def test_only_a_report_is_ever_replaced(work, trained):
    config = Path("config.yaml").read_text()
    assert "config.yaml is not a report" in refusal("report", trained, "-o", "config.yaml")
    assert Path("config.yaml").read_text() == config
    assert "is not the folder of a run" in refusal("report", ".")
    assert "No such file" in refusal("report", "nowhere")
    assert "cannot write" in refusal("report", trained, "-o", "nowhere/report.html")
    assert "up to 100 runs" in refusal("report", *[trained] * 101)

    Path("run").mkdir()
    Path("run/report.html").write_text("mine")
    assert "warning: no report was written" in run(*TRAIN, "--fresh").stderr
    assert "choose another file with -o" in refusal("report", "run")
    assert Path("run/report.html").read_text() == "mine"

    Path("run/report.html").unlink()
    run("report", "run")
    with Job(*TRAIN, *ENDLESS, "--fresh", "--threads=1") as job:
        job.await_epoch()
        assert not Path("run/report.html").exists()


def test_the_page_is_bounded_and_says_what_it_leaves_out(work):
    elements = chemical_symbols[1:90]
    write_crystals("train.xyz", 60, elements, lambda index: b"%d" % index, seed=1)
    write_crystals("many.xyz", 10_500, elements, lambda index: b"%d" % index + b"<" * 200, seed=2)
    write_crystals("few.xyz", 300, elements, lambda index: b"%d" % index + b"<" * 200, seed=3)
    small = [f"{MODEL}.num_layers=1", f"{MODEL}.l_max=0", "cutoff=2.6", "trainer.max_epochs=1"]
    files = "+data={train_file_path:train.xyz,val_file_path:[few.xyz,few.xyz,few.xyz,few.xyz,few.xyz]}"
    tests = "data.test_file_path=[many.xyz,few.xyz,few.xyz,few.xyz,few.xyz,few.xyz]"
    run(*TRAIN, *WITH_STRESS, *small, f"types=[{','.join(elements)}]", "~data.split_dataset", files, tests)

    facts = summary(work / "run")
    facts["peak_rss_mb"] *= 1024
    facts["step_seconds"] = {part: seconds * 1024 for part, seconds in facts["step_seconds"].items()}
    facts["step_seconds"]["compute"][777] = 9.0
    Path("run/summary.json").write_text(json.dumps(facts))
    losses = [f"0,{step},{1e9 if step == 54321 else 1 / step}\n" for step in range(1, 300_000)]
    Path("run/metrics.csv").write_text(
        "epoch,step,train_loss_step/weighted_sum\n" + "".join(losses) + "0,9999999,1"
    )
    run("report", "run")
    main = page()
    for part in [
        "a sample of 10,000 of the 10,500 frames",
        "9,960 others",
        "24 of the 4,005 pairs",
        "first 5 of the 6",
        "299,999 steps",
    ]:
        assert part in words(main)
    assert errors(main)[0][5] == pytest.approx(facts["metrics"]["test0_epoch/forces_mae"])
    band = section(main, "learning").find(".//path[@class='band grey']").get("d")
    assert 0 < min(map(float, band.split()[1::2])) < 10  # the one spike is at the top
    assert len(rows(section(main, "species"))) == 89
    assert ["777 of 768\N{EN DASH}799", "", 9.0] in [row[:3] for row in rows(section(main, "time"))]
