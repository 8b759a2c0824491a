"""Run by the photo environment: writes a tiny random Hunyuan3D and a tiny background remover."""

import sys
from pathlib import Path

import onnx
import safetensors.torch
import torch
import yaml
from hy3dgen.shapegen.pipelines import instantiate_from_config

DINO = {"hidden_size": 8, "num_hidden_layers": 1, "num_attention_heads": 1, "image_size": 28}
ENCODER = {"type": "DinoImageEncoder", "kwargs": {"config": DINO, "image_size": 28}}
DIT = {"in_channels": 4, "context_in_dim": 8, "hidden_size": 8, "num_heads": 1, "axes_dim": [8]}
VAE = {"num_latents": 4, "embed_dim": 4, "width": 8, "heads": 1, "num_decoder_layers": 1, "num_freqs": 1}
PARTS = {
    "model": ("models.Hunyuan3DDiT", DIT | {"depth": 1, "depth_single_blocks": 1}),
    "vae": ("models.ShapeVAE", VAE),
    "conditioner": ("models.SingleImageEncoder", {"main_image_encoder": ENCODER}),
    "scheduler": ("schedulers.FlowMatchEulerDiscreteScheduler", {"num_train_timesteps": 1000}),
    "image_processor": ("preprocessors.ImageProcessorV2", {"size": 64, "border_ratio": 0.15}),
}
# A name in the published weights, which the installed transformers must still use.
PUBLISHED = "conditioner.main_image_encoder.model.encoder.layer.0.attention.attention.query.weight"
DARK_IS_OBJECT = """
<ir_version: 8, opset_import: ["" : 13]>
remover (float[1, 3, 320, 320] image) => (float[1, 1, 320, 320] mask) {
    grey = ReduceMean <axes = [1]> (image)
    mask = Neg (grey)
}"""


def main(folder):
    torch.manual_seed(0)
    config = {name: {"target": f"hy3dgen.shapegen.{cls}", "params": p} for name, (cls, p) in PARTS.items()}
    modules = torch.nn.ModuleDict({name: instantiate_from_config(config[name]) for name in list(PARTS)[:3]})
    with torch.no_grad():  # so that the field changes sign within the cube
        vae = modules["vae"]
        vae.geo_decoder.query_proj.weight *= 10
        field = vae.geo_decoder(queries=torch.rand(1, 999, 3) * 2 - 1, latents=vae(torch.randn(1, 4, 4)))
        vae.geo_decoder.output_proj.bias -= field.median()
    tensors = {name: tensor.half() for name, tensor in modules.state_dict().items()}
    assert PUBLISHED in tensors, "the published weights do not load with this version of transformers"
    model = folder / "hunyuan3d-dit-v2-0"
    model.mkdir(parents=True)
    safetensors.torch.save_file(tensors, model / "model.fp16.safetensors")
    (model / "config.yaml").write_text(yaml.safe_dump(config))
    (folder / "LICENSE").write_text("None")
    onnx.save(onnx.parser.parse_model(DARK_IS_OBJECT), folder / "u2net.onnx")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
