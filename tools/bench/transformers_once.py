"""The least that a transformers program does for one vector: MODEL --image FILE, or MODEL --text STRING."""

import sys

import torch
import transformers as hf
from PIL import Image

folder, option, value = sys.argv[1:]
two_towers = hf.AutoConfig.from_pretrained(folder).model_type == "siglip"
if option == "--text":
    model = (hf.SiglipTextModel if two_towers else hf.AutoModel).from_pretrained(folder)
    padding = "max_length" if two_towers else False
    inputs = hf.AutoTokenizer.from_pretrained(folder)(value, padding=padding, return_tensors="pt")
else:
    model = (hf.SiglipVisionModel if two_towers else hf.AutoModel).from_pretrained(folder)
    inputs = hf.AutoImageProcessor.from_pretrained(folder)(Image.open(value), return_tensors="pt")
with torch.inference_mode():
    print(model(**inputs).pooler_output[0, 0])
