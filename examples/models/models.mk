# classify and generate: the code that they share, the models that they run, and the tests against PyTorch.
.PHONY: models test-models

MODEL_OBJECTS := $(call objects,examples/models/*.c) \
    $(patsubst examples/models/%.gpuc,$(BUILD)/generated/example_%.o,$(wildcard examples/models/*.gpuc))

$(BUILD)/generated/example_%.c: examples/models/%.gpuc
	@mkdir -p $(@D)
	@tools/embed.sh example_$* $< > $@

$(BUILD)/examples/classify $(BUILD)/examples/generate: $(BUILD)/examples/%: $(BUILD)/objects/examples/%.o \
    $(MODEL_OBJECTS) $(BUILD)/libgpuc.a
	@mkdir -p $(@D)
	@echo "  link  $@"
	@$(LINK) $^ $(LIBS) -o $@

# ---- Downloads. MODELS names some of the three, as in `make models MODELS=gpt2`.

MODELS ?= resnet18 gpt2 smollm2
MODEL_FOLDER ?= build/models

resnet18_HUB_NAME := timm/resnet18.a1_in1k
gpt2_HUB_NAME := openai-community/gpt2
smollm2_HUB_NAME := HuggingFaceTB/SmolLM2-135M-Instruct
model_files = $(foreach model,$(1),$(addprefix $(MODEL_FOLDER)/$(model)/,config.json model.safetensors \
    $(if $(filter resnet18,$(model)),labels.json,tokenizer.json)))

models:
	@tools/packages.sh build models
	@$(QUIET_MAKE) $(call model_files,$(MODELS)) $(BUILD)/examples/classify $(BUILD)/examples/generate

$(MODEL_FOLDER)/%:
	$(if $($(*D)_HUB_NAME),,$(error there is no model '$(*D)'; they are resnet18, gpt2 and smollm2))
	@examples/models/download.sh $($(*D)_HUB_NAME) $(*F) $@

# timm keeps the names of ImageNet's classes in its Python package. Microsoft's ResNet has them in its settings.
$(MODEL_FOLDER)/resnet18/labels.json:
	@examples/models/download.sh microsoft/resnet-50 config.json $@

# ---- The real models against timm and transformers

# MODELS_PYTHON names a Python that has bench/models/requirements.txt, in place of installing that.
MODELS_VENV := $(BUILD)/models-venv
MODELS_PEERS := $(if $(MODELS_PYTHON),,$(MODELS_VENV)/installed)
RUN_WITH_MODELS_PEERS := $(or $(MODELS_PYTHON),$(MODELS_VENV)/bin/python) -B -m

test-models: models
	@tools/packages.sh bench
	@$(QUIET_MAKE) all $(MODELS_PEERS)
	@$(RUN_WITH_MODELS_PEERS) tests.models.compare $(BUILD)/examples $(MODEL_FOLDER) $(MODELS)
