"""A setting is compared by what it means: a default that is spelt out is no change, and a null may be one."""

from pathlib import Path

import pytest
from folders import TRAIN, results
from program import MODEL, run

SPELT_OUT = [
    "+training_module.optimizer={lr:0.010,betas:[0.9,0.999],eps:1e-8,amsgrad:false}",
    "+training_module.lr_scheduler={interval:epoch,frequency:1,scheduler:{mode:min,cooldown:0}}",
    f"+{MODEL}={{parity:true,num_bessels:8,type_embed_num_features:8,readout_mlp_nonlinearity:silu}}",
    "+trainer={devices:1,limit_train_batches:1.0,check_val_every_n_epoch:1}",
]


def test_defaults_may_be_spelt_out_or_dropped_and_a_changed_one_is_shown(work, trained):
    run(*TRAIN, "trainer.max_epochs=1")
    (folder,) = Path("runs").iterdir()
    assert "after step 4," in run(*TRAIN, *SPELT_OUT, "trainer.max_epochs=2").stdout
    message = run(*TRAIN, f"+{MODEL}.num_bessels=6", "--out", folder, status=2).stderr
    assert "num_bessels: was 8, and is now 6" in message
    assert message.count(": was") == 1
    assert "after step 8," in run(*TRAIN).stdout
    assert results(folder) == results(trained)


@pytest.mark.parametrize(
    ("model", "change"),
    [
        ([f"+{MODEL}.readout_mlp_hidden_layers_depth=1"], "readout_mlp_nonlinearity=null"),
        *(
            ([f"{MODEL}._target_=nequip.model.PresetNequIPGNNModel", f"+{MODEL}.preset=S"], change)
            for change in ("type_embed_num_features=null", "type_embed_num_features=8")
        ),
    ],
)
def test_what_looks_like_a_default_but_changes_the_model_is_refused(model, change, work):
    run(*TRAIN, *model, "+trainer.max_steps=1", "--out", "run")
    message = run(*TRAIN, *model, f"+{MODEL}.{change}", "--out", "run", status=2).stderr
    assert change.replace("=", ": was absent, and is now ") in message
