"""A summariser for `whyforget drift --summariser`: text on standard input, its summary on standard output.

Needs `pip install torch transformers sentencepiece`. The argument is a model's name or folder.
"""

import sys

from transformers import AutoModelForSeq2SeqLM, AutoTokenizer

KEEP = 0.7


def summarise(text: str, name: str) -> str:
    tokenizer = AutoTokenizer.from_pretrained(name)
    model = AutoModelForSeq2SeqLM.from_pretrained(name)
    prompt = tokenizer(f"summarize: {text}", return_tensors="pt")
    most = max(16, int(prompt["input_ids"].shape[1] * KEEP))
    # Left alone, a model trained on news stops after two sentences, whatever it was given.
    tokens = model.generate(
        **prompt, min_new_tokens=most * 3 // 4, max_new_tokens=most, no_repeat_ngram_size=4, do_sample=False
    )
    return str(tokenizer.decode(tokens[0], skip_special_tokens=True))


if __name__ == "__main__":
    summary = summarise(
        sys.stdin.buffer.read().decode(), sys.argv[1] if sys.argv[1:] else "google-t5/t5-small"
    )
    sys.stdout.buffer.write(summary.encode())
