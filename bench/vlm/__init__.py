"""The comparison with an instruction-tuned vision-language model, after SurgVLM: its data, tuning and benchmark."""
