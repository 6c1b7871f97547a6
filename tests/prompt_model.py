"""A tiny SigLIP model with random weights."""

import torch

WORDS = ["<pad>", "<unk>", "red", "blue", "green", "a", "wall", "person"]


def write_prompt_model(directory, seed=0):
    from tokenizers import Tokenizer, models, pre_tokenizers
    from transformers import PreTrainedTokenizerFast, SiglipConfig, SiglipModel

    tokenizer = Tokenizer(models.WordLevel({word: i for i, word in enumerate(WORDS)}, "<unk>"))
    tokenizer.pre_tokenizer = pre_tokenizers.Whitespace()
    PreTrainedTokenizerFast(tokenizer_object=tokenizer, pad_token="<pad>").save_pretrained(
        directory
    )
    sizes = {"hidden_size": 16, "intermediate_size": 16}
    sizes |= {"num_hidden_layers": 1, "num_attention_heads": 1}
    config = SiglipConfig(
        text_config=sizes | {"vocab_size": len(WORDS), "bos_token_id": 0, "eos_token_id": 0},
        vision_config=sizes | {"image_size": 32, "patch_size": 16},
    )
    with torch.random.fork_rng():
        torch.manual_seed(seed)
        model = SiglipModel(config)
    model.logit_scale.data.fill_(4.0)
    model.save_pretrained(directory)
    return directory
