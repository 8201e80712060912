"""Ways of naming the same frames, which must all give the same model."""

import ase.io
import numpy as np
import pytest
from ase.build import molecule
from ase.calculators.emt import EMT
from program import refusal, run

MODULES = "nequip.data.datamodule"
TRANSFORMS = "nequip.data.transforms"
NO_FILES = ["~data.split_dataset", "~data.test_file_path"]


def train(folder, *overrides, **options):
    run("train", "config.yaml", *overrides, "--out", folder, "--threads", 1, "--fresh", **options)
    return (folder / "model.safetensors").read_bytes()


def dataset(kind, path, more=""):
    return f"{{_target_:nequip.data.dataset.{kind},file_path:{path},transforms:${{list}}{more}}}"


def general_module(*overrides):
    mapper = f"{{_target_:{TRANSFORMS}.ChemicalSpeciesToAtomTypeMapper,model_type_names:${{types}}}}"
    neighbours = f"{{_target_:{TRANSFORMS}.NeighborListTransform,r_max:${{cutoff}}}}"
    module = [
        f"data._target_={MODULES}.NequIPDataModule",
        "~data.transforms",
        f"+list=[{mapper},{neighbours}]",
    ]
    return [*NO_FILES, *module, *overrides]


def test_the_general_module_is_the_ase_module(work, trained):
    split = f"+data.split_dataset=[{{dataset:{dataset('ASEDataset', 'train.xyz')},train:13,val:3}}]"
    overrides = general_module(split, f"+data.test_dataset={dataset('ASEDataset', 'test.xyz')}")
    assert train(work / "out", *overrides) == (trained / "model.safetensors").read_bytes()


def test_the_neighbour_cache_and_the_store_change_no_bit(work, trained):
    expected = (trained / "model.safetensors").read_bytes()
    assert train(work / "out", env={"LS_NEIGHBOUR_CACHE_MB": "0"}) == expected
    path = work / "train.xyz"
    path.write_text(path.read_text().replace("Properties=", " " * 600000 + "Properties="))
    assert train(work / "out", "--ranks", 2, env={"LS_STORE_DIR": "stores"}) == expected
    assert len(list((work / "stores").iterdir())) == 1


def test_several_training_files_are_their_concatenation(work):
    (work / "both.xyz").write_text((work / "train.xyz").read_text() + (work / "test.xyz").read_text())
    common = ["~data.split_dataset", "+data.val_file_path=test.xyz"]
    joined = train(work / "out", *common, "+data.train_file_path=[train.xyz,test.xyz]")
    assert joined == train(work / "out", *common, "+data.train_file_path=both.xyz")


def test_drop_last_leaves_a_short_batch_of_the_test_set_out(work):
    result = run("train", "config.yaml", "+data.test_dataloader={batch_size:3,drop_last:true}")
    assert "3 frames of test.xyz" in result.stdout


def write_ethanol(path, count, factor=1.0, names=("R", "z", "E", "F")):
    random = np.random.default_rng(count)
    frames = [molecule("CH3CH2OH", calculator=EMT()) for _ in range(count)]
    for atoms in frames:
        atoms.positions += random.normal(scale=0.05, size=(9, 3))
    energies = factor * np.array([atoms.get_potential_energy() for atoms in frames])
    forces = factor * np.array([atoms.get_forces() for atoms in frames])
    arrays = ([atoms.positions for atoms in frames], frames[0].numbers, energies, forces)
    path.parent.mkdir(parents=True, exist_ok=True)
    np.savez(path, **dict(zip(names, arrays, strict=True)))
    return frames


def test_the_sgdml_module_reads_its_folder_or_says_what_to_fetch(work):
    module = [*NO_FILES, f"data._target_={MODULES}.sGDML_CCSD_DataModule", "+data.dataset=ethanol"]
    module += [
        "+data.data_source_dir=sets",
        "+data.train_val_split=[6,2]",
        "+data.trainval_test_subset=[8,3]",
    ]
    message = refusal("train", "config.yaml", *module)
    assert "sets/ethanol_ccsd_t-train.npz" in message
    assert "ethanol_ccsd_t.zip" in message
    write_ethanol(work / "sets/ethanol_ccsd_t-train.npz", 10)
    write_ethanol(work / "sets/ethanol_ccsd_t-test.npz", 4)
    text = run("train", "config.yaml", *module, "--out", "out").stdout
    assert "6 frames of sets/" in text
    assert "3 frames of sets/ethanol_ccsd_t-test.npz" in text
    assert "kcal/mol" in text
    assert f"data_source_dir: {work / 'sets'}\n" in (work / "out/config.yaml").read_text().replace('"', "")
    assert "which has 4" in refusal("train", "config.yaml", *module, "data.trainval_test_subset=[8,5]")


def test_the_rmd17_module_converts_to_electronvolts(work):
    names = ("coords", "nuclear_charges", "energies", "forces")
    write_ethanol(work / "sets/rmd17/npz_data/rmd17_ethanol.npz", 10, names=names)
    write_ethanol(work / "ev.npz", 10, factor=0.0433641, names=("a", "b", "c", "d"))
    module = [*NO_FILES, f"data._target_={MODULES}.rMD17DataModule", "+data.dataset=ethanol"]
    module += ["+data.data_source_dir=sets", "+data.train_val_test_split=[6,2,2]"]
    mapped = dataset("NPZDataset", "ev.npz", ",key_mapping:{a:pos,b:atomic_numbers,c:total_energy,d:forces}")
    by_hand = general_module(f"+data.split_dataset={{dataset:{mapped},train:6,val:2,test:2}}")
    assert train(work / "out", *module) == train(work / "out", *by_hand)


def test_predictions_on_an_npz_keep_its_labels(work, trained):
    frames = write_ethanol(work / "frames.npz", 3)
    run("predict", trained / "model.safetensors", "frames.npz", "-o", "out.xyz")
    last = ase.io.read("out.xyz")
    assert last.info["original_dataset_energy"] == pytest.approx(frames[-1].get_potential_energy(), abs=0)
    assert (last.positions == frames[-1].positions).all()
    assert not last.pbc.any()


def test_frames_that_lack_a_label_are_masked_and_counted(work):
    with (work / "train.xyz").open("a") as file:
        file.write("1\nenergy=3.2\nH 0 0 0\n")
        file.write("2\nProperties=species:S:1:pos:R:3:forces:R:3\nH 0 0 0 0 0 -1\nH 0 0 1 0 0 1\n")
    files = [*NO_FILES, "+data.train_file_path=train.xyz", "+data.val_file_path=test.xyz", "run=[train]"]
    messages = run("train", "config.yaml", *files, "--out", "masked").stderr
    assert "energy of 1 of 18 frames" in messages
    assert "forces of 1 of 18 frames" in messages
    lenient = "+training_module.{}.ignore_nan={{forces:true,total_energy:true}}"
    expected = train(work / "out", *files, lenient.format("loss"), lenient.format("val_metrics"))
    assert (work / "masked/model.safetensors").read_bytes() == expected
