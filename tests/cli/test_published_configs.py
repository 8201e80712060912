"""What the configs of nequip's users and of its foundation models say, beside the plain way of saying it."""

import ase.io
import numpy as np
import pytest
import yaml
from exchange import description, imported
from hydra.core.override_parser.overrides_parser import OverridesParser
from program import refusal, run, summary
from safetensors.numpy import load_file
from test_data_modules import MODULES, NO_FILES, TRANSFORMS, dataset, general_module, train

MODEL = "training_module.model"
SHORT = "trainer.max_epochs=1"
WITHOUT_SIZES = [f"~{MODEL}.{key}" for key in ("num_layers", "l_max", "num_features", "radial_mlp_width")]
ALLEGRO = [
    *WITHOUT_SIZES,
    f"{MODEL}._target_=allegro.model.AllegroModel",
    f"{MODEL}.per_type_energy_shifts_trainable=false",
    f"+{MODEL}={{l_max:1,num_layers:1,num_scalar_features:8,num_tensor_features:4}}",
    f"+{MODEL}.radial_chemical_embed={{_target_:allegro.nn.TwoBodyBesselScalarEmbed}}",
]


def weights(folder):
    return (folder / "model.safetensors").read_bytes()


def muon(package, muon_rate, adam_rate):
    groups = f"{{_target_:{package}.model.MuonParamGroups,muon:{{lr:{muon_rate}}},adam:{{lr:{adam_rate}}}}}"
    optimizer = f"{{_target_:nequip.train.MuonWithAuxAdam,param_groups:{groups}}}"
    return ["~training_module.optimizer", f"+training_module.optimizer={optimizer}", SHORT]


def test_allegro_shares_its_tensors_between_muon_and_adam_as_nequip_train_does(work):
    def tensors(*rates):
        train(work / "out", *ALLEGRO, *muon("allegro", *rates))
        return {k.removeprefix("model.func."): v for k, v in load_file("out/model.safetensors").items()}

    start = tensors(0, 0)
    by_muon, by_adam = (
        {name for name, values in tensors(*rates).items() if not np.allclose(values, start[name], 0, 1e-6)}
        for rates in [(0.01, 0), (0, 0.01)]
    )
    assert by_muon == {
        "radial_chemical_embed.type_embed.basis_linear.mlp.0.weight",
        "scalar_embed_mlp.mlp_module.mlp.0.weight",
        "scalar_embed_mlp.mlp_module.mlp.2.weight",
        "tensor_embed.env_embed_linear.mlp.0.weight",
        "allegro.first_layer_env_embed_projection.mlp.0.weight",
        "allegro.latents.0.mlp.0.weight",
        "allegro.latents.0.mlp.2.weight",
    }
    assert len(by_adam) == 5
    assert not by_adam & by_muon


def test_an_optimizer_with_no_tensor_is_refused(work):
    message = refusal("train", "config.yaml", *ALLEGRO, *muon("nequip", 0.01, 0.01))
    assert "gives Muon no tensor of this Allegro model; use allegro.model.MuonParamGroups" in message


def full_nequip(harmonics, *layers, widths=None):
    widths = widths or [16] * len(layers)
    return [
        *WITHOUT_SIZES,
        f"{MODEL}._target_=nequip.model.FullNequIPGNNModel",
        f"+{MODEL}.irreps_edge_sh={harmonics!r}",
        f"+{MODEL}.feature_irreps_hidden={list(layers)}",
        f"+{MODEL}={{type_embed_num_features:8,radial_mlp_width:{widths}}}",
        f"+{MODEL}.radial_mlp_depth={[1] * len(layers)}",
    ]


@pytest.mark.parametrize(
    ("full", "plain"),
    [
        (
            full_nequip("1x0e+1x1o+1x2e", "8x0e+4x1o+2x2e", "8x0e"),
            "l_max:2,num_features:[8,4,2],parity:false",
        ),
        (full_nequip(1, "8x0e + 4x1o", "4x1o+8x0e", "8x0e"), "num_layers:3,num_features:[8,4],parity:false"),
        (full_nequip("0e+1y", *["8x0e+4x1e+8x0o+4x1o"] * 3, "8x0e"), "num_layers:4,num_features:[8,4]"),
        # nequip drops what a layer cannot reach, so these are the same layers.
        (full_nequip(1, "8x0e+4x1o+3x2e", "8x0e+4x1e+4x1o", "8x0e"), "num_layers:3,num_features:[8,4]"),
    ],
)
def test_the_full_nequip_builder_is_judged_by_its_irreps(full, plain, work):
    expected = train(work / "plain", f"{MODEL}.l_max=1", f"++{MODEL}={{{plain}}}", SHORT)
    assert train(work / "full", *full, SHORT) == expected


def test_layers_of_any_irreps_are_trained_and_exported_as_they_are(work):
    layers = ["8x0e+4x1e+2x2e", "6x0e+3x2e+1x1e", "4x0e"]
    train(work / "out", *full_nequip("0e+1e+2e", *layers), SHORT)
    model = work / "out/model.safetensors"
    assert description(model)["feature_irreps_hidden"] == layers

    run("export", model, "-o", work / "out.ckpt")
    assert description(imported(work / "out.ckpt", work / "again.safetensors")) == description(model)


@pytest.mark.parametrize(
    ("full", "complaint"),
    [
        (full_nequip("0e+1o+2o", "8x0e+4x1o", "8x0e"), "irreps_edge_sh: '0e+1o+2o' is not supported"),
        (full_nequip(1, "8x0e+4x1o", "8x0e+4x1o+4x2e", "8x0e"), "no degree can exceed the harmonics'"),
        (full_nequip(1, "4x1o", "8x0e"), "'4x1o' for layer 0, but a layer must have even scalars"),
        (full_nequip(1, "8x0e+4x1o", "8x0e+4x1o"), "the last layer can have only even scalars"),
        (full_nequip(1, "8x0e+8x0e", "8x0e"), "each once"),
        (full_nequip(1, "8x0e+4x1o", "8x0e", widths=[8, 16]), "different radial networks"),
        (full_nequip(1, "8x0e+4x1o", "8x0e", widths=[8]), "each of the 2 layers"),
    ],
)
def test_layers_that_no_nequip_here_has_are_refused_by_name(full, complaint, pristine):
    assert complaint in refusal("train", pristine / "config.yaml", *full, "--dry-run")


def test_the_full_allegro_builder_is_judged_by_its_irreps(work):
    plain = [*ALLEGRO, f"{MODEL}.num_layers=3", SHORT]
    full = [*plain, f"~{MODEL}.l_max", f"{MODEL}._target_=allegro.model.allegro_models.FullAllegroModel"]
    full += [f"+{MODEL}.irreps_edge_sh=1"]
    allowed = f"+{MODEL}.tensor_track_allowed_irreps="
    for parity, irreps in [("true", "0e+0o+1e+1o"), ("false", "1x0e+1x1o")]:
        expected = train(work / "out", *plain, f"+{MODEL}.parity={parity}")
        assert train(work / "out", *full, allowed + irreps) == expected
    assert "only 1x0e+1x1o and" in refusal("train", "config.yaml", *full, allowed + "0e+1e")


def concatenation(*members):
    return f"{{_target_:torch.utils.data.ConcatDataset,datasets:[{','.join(members)}]}}"


def test_a_concatenation_is_one_file_in_every_place(work):
    (work / "both.xyz").write_text((work / "train.xyz").read_text() + (work / "test.xyz").read_text())
    files = [dataset("NequIPLMDBDataset", "train.xyz"), concatenation(dataset("ASEDataset", "test.xyz"))]
    results = []
    for name, frames in [("one", dataset("ASEDataset", "both.xyz")), ("two", concatenation(*files))]:
        writer = f"{{_target_:nequip.train.callbacks.TestTimeXYZFileWriter,out_file:{name}}}"
        sets = [f"+data.{stage}_dataset={frames}" for stage in ("train", "val", "test")]
        sets += [f"+data.split_dataset={{dataset:{frames},train:15,val:5}}"]
        train(work / name, *general_module(*sets), f"trainer.callbacks=[{writer}]", SHORT)
        outputs = [f"{name}/model.safetensors", f"{name}/metrics.csv", f"{name}_dataset0.xyz"]
        results.append([(work / path).read_bytes() for path in outputs])
    assert results[0] == results[1]

    (work / "test.xyz").unlink()
    run("report", "two")
    assert "test.xyz is missing" in (work / "two/report.html").read_text()


def test_a_random_slice_has_the_frames_that_torch_draws(work):
    order = [11, 7, 6, 13, 8]  # torch.randperm(16, generator=torch.Generator().manual_seed(5))[2:7]
    frames = ase.io.read("train.xyz", ":")
    ase.io.write("slice.xyz", [frames[index] for index in order])
    whole = dataset("ASEDataset", "train.xyz")
    piece = f"{{_target_:nequip.data.dataset.SubsetByRandomSlice,dataset:{whole},start:2,length:5,seed:5}}"
    held_out = general_module(f"+data.val_dataset={whole}", "run=[train]", SHORT)
    expected = train(work / "out", *held_out, f"+data.train_dataset={dataset('ASEDataset', 'slice.xyz')}")
    assert train(work / "out", *held_out, f"+data.train_dataset={piece}") == expected


@pytest.mark.parametrize(
    ("module", "keys", "files"),
    [
        (
            "TM23",
            "element:Cu,train_val_split:[13,3]",
            [f"benchmarking_master_collection/Cu_2700cwm_{part}.xyz" for part in ("train", "test")],
        ),
        ("SAMD23", "system:SiN", [f"SiN/{name}.xyz" for name in ("Trainset", "Validset", "Testset", "OOD")]),
        ("Water", "train_val_test_split:[10,3,3]", ["dataset_1593_eVAng.xyz"]),
        ("COLL", "seed:1", [f"coll_v1.2_AE_{part}.xyz" for part in ("train", "val", "test")]),
    ],
)
def test_the_modules_of_public_sets_read_their_files(module, keys, files, work):
    words = [
        *NO_FILES,
        f"data._target_={MODULES}.{module}DataModule",
        f"++data={{data_source_dir:sets,{keys}}}",
    ]
    assert f"sets/{files[0]}" in refusal("train", "config.yaml", *words)
    text = (work / "train.xyz").read_text()
    if module == "Water":
        text = text.replace("energy=", "TotEnergy=").replace(":forces:", ":force:")
    for name in files:
        (work / "sets" / name).parent.mkdir(parents=True, exist_ok=True)
        (work / "sets" / name).write_text(text)
    shown = run("train", "config.yaml", *words, "--dry-run", "--threads", 1).stdout
    assert all(f"sets/{name}" in shown for name in files)


def test_a_model_without_derivatives_trains_on_energies(work):
    energies = ["training_module.loss._target_=nequip.train.EnergyOnlyLoss", SHORT]
    energies += ["training_module.val_metrics._target_=nequip.train.EnergyOnlyMetrics"]
    energies += [f"{MODEL}.per_type_energy_scales=1", "+data.exclude_keys=[forces]"]
    assert train(work / "out", *energies, f"+{MODEL}.do_derivatives=false") == train(work / "out", *energies)


def test_keys_that_change_no_result_are_passed_over(work, trained):
    config = yaml.safe_load((work / "config.yaml").read_text())
    environment = {"_target_": "lightning.pytorch.plugins.environments.SLURMEnvironment"}
    config["trainer"] |= {"precision": "bf16-mixed", "min_epochs": 1, "plugins": [environment]}
    config["trainer"]["strategy"] = {
        "_target_": "nequip.train.SimpleDDPStrategy",
        "cluster_environment": environment,
    }
    config["trainer"]["callbacks"] += [
        {"_target_": "nequip.train.callbacks.TorchProfilerCallback", "active": 2},
        {"_target_": "lightning.pytorch.callbacks.RichModelSummary", "max_depth": 2},
    ]
    neighbours = config["data"]["transforms"][1]
    config["data"]["transforms"] += [neighbours | {"_target_": f"{TRANSFORMS}.NeighborListPruneTransform"}]
    neighbours |= {
        "_target_": f"{TRANSFORMS}.SortedNeighborListTransform",
        "backend_kwargs": {"max_neighbors": 99},
    }
    (work / "config.yaml").write_text(yaml.safe_dump(config, sort_keys=False))

    result = run("train", "config.yaml", "--out", "out", "--threads", 1)
    assert "trainer.precision: the model trains in its model_dtype, float32" in result.stderr
    assert weights(work / "out") == weights(trained)


@pytest.mark.parametrize(
    ("override", "complaint"),
    [
        ("+trainer.precision=64", "model_dtype decides"),
        ("+trainer.precision=transformer-engine-float16", "model_dtype decides"),
        ("+trainer.min_epochs=2", "together with EarlyStopping"),
        ("+trainer.plugins={_target_:lightning.pytorch.plugins.HalfPrecision}", "plugin is not supported"),
        ("trainer.max_epochs=010", "'010', which in an override is text"),
    ],
)
def test_their_likes_that_would_change_it_are_refused(override, complaint, pristine):
    assert complaint in refusal("train", pristine / "config.yaml", override, "--dry-run")


@pytest.mark.parametrize("devices", ["2", "0,3", " 1, 2,"])
def test_devices_may_be_text(devices, work):
    train(work / "out", f"+trainer.devices='{devices}'", SHORT)
    assert summary(work / "out")["steps"] == 2  # 13 frames, in batches of 2 × 4


def test_the_values_of_overrides_are_those_that_hydra_reads(work):
    words = (
        "010 00 0 -0 +7 0x10 0o7 0b1 1_000 1__0 1_ 1.5 01.5 .5 5. -.5e-3 1e3 1e 1.2.3 . - 1e0_1 inf -INF .inf"
    )
    words += " true tRUE False yes No on off null nULL None"
    value = f"+values=[{','.join(words.split())}]"
    train(work / "out", value, SHORT)
    ours = yaml.safe_load((work / "out/config.yaml").read_text())["values"]
    hydras = OverridesParser.create().parse_override(value).value()
    assert [(type(item), item) for item in ours] == [(type(item), item) for item in hydras]
