#include "settings/table.h"

#include "base/size.h"

#define TOWER_ROW(id, name, value, help, kind)                                                               \
    [id] = {{name, value, help}, kind},                                                                      \
    [(id) + TOWER_SETTING_COUNT] = {{"text_" name, value, "the text tower's " name}, kind}

const setting_row SETTING_TABLE[SETTING_COUNT] = {
    TOWER_ROW(SETTING_HEADS, "heads", "N", "attention heads in a block", VALUE_COUNT),
    TOWER_ROW(SETTING_NORM_EPS, "norm_eps", "X", "LayerNorm's epsilon", VALUE_SCALE),
    TOWER_ROW(SETTING_ACTIVATION, "activation", "gelu|gelu_tanh|quick_gelu|relu",
              "activation in a block's MLP", VALUE_CHOICE),
    TOWER_ROW(SETTING_DIM, "dim", "N", "width of a token's state", VALUE_COUNT),
    TOWER_ROW(SETTING_DEPTH, "depth", "N", "blocks in the encoder", VALUE_COUNT),
    TOWER_ROW(SETTING_MLP_DIM, "mlp_dim", "N", "width of a block's MLP", VALUE_COUNT),
    [SETTING_NORM_FIRST] = {{"norm_first", "yes|no", "yes: x += f(norm(x)); no: x = norm(x + f(x))"},
                            VALUE_CHOICE},
    [SETTING_FINAL_NORM] = {{"final_norm", "yes|no|pooled",
                             "a norm after the last block; pooled: after pooling"},
                            VALUE_CHOICE},
    [SETTING_POOLING] = {{"pooling", "cls|mean", "the embedding is the first row, or the mean of the rows"},
                         VALUE_CHOICE},
    [SETTING_PROJECTION] = {{"projection", "NAME",
                             "a linear layer after pooling, whose output is the embedding"},
                            VALUE_TEXT},
    [SETTING_IMAGE_WEIGHT] = {{"image_weight", "X",
                               "the image's share in a two-tower model's embedding for a pair"},
                              VALUE_SHARE},
    [SETTING_HEAD_FILE] = {{"head_file", "FILE", "a linear head that tools/train/head.py fitted"},
                           VALUE_PATH},
    [SETTING_LABELS_FILE] = {{"labels_file", "FILE", "the labels, one a line or as JSON"}, VALUE_PATH},
    [SETTING_HEAD] = {{"head", "NAME", "the linear layer that gives logits, such as head"}, VALUE_TEXT},
    [SETTING_LABELS] = {{"labels", "A,B,...", "names of the classes, with commas or as JSON"}, VALUE_LABELS},
    [SETTING_SCORING] = {{"scoring", "softmax|sigmoid|raw", "how logits become scores"}, VALUE_CHOICE},
    [SETTING_CLASSES] = {{"classes", "N", "outputs of the head"}, VALUE_INDEX},
    [SETTING_PREFIX] = {{"prefix", "NAME", "which of several models in the file, such as ema"}, VALUE_TEXT},
    [SETTING_IGNORE] = {{"ignore", "NAME,...", "tensors or modules that are no part of the embedding"},
                        VALUE_TEXT},
    [SETTING_IMAGE_SIZE] = {{"image_size", "N|HxW", "size of the image that the model reads"}, VALUE_SIZES},
    [SETTING_RESIZE] = {{"resize", "stretch|N|HxW",
                         "stretch to the image size; or to a short side or size, then crop"},
                        VALUE_RESIZE},
    [SETTING_CROP_ROUNDING] = {{"crop_rounding", "even|floor",
                                "where a crop starts: as in torchvision, or in transformers"},
                               VALUE_CHOICE},
    [SETTING_SIZE_DIVISOR] = {{"size_divisor", "N",
                               "where images keep their proportions, each side is a multiple of this"},
                              VALUE_COUNT},
    [SETTING_FILTER] = {{"filter", "bilinear|bicubic", "Pillow's filter for resizing"}, VALUE_CHOICE},
    [SETTING_RESCALE] = {{"rescale", "X", "what an 8-bit value is multiplied by, such as 1/255"},
                         VALUE_SCALE},
    [SETTING_MEAN] = {{"mean", "X|R,G,B", "subtracted from the rescaled pixels"}, VALUE_OFFSETS},
    [SETTING_STD] = {{"std", "X|R,G,B", "what they are then divided by"}, VALUE_SCALES},
    [SETTING_EXIF] = {{"exif", "no|yes", "turn an image upright by its EXIF orientation"}, VALUE_CHOICE},
    [SETTING_BACKGROUND] = {{"background", "white|black|R,G,B|none", "what transparent images are laid over"},
                            VALUE_COLOUR},
    [SETTING_PATCH_SIZE] = {{"patch_size", "N", "side of a patch, in pixels"}, VALUE_PATCH},
    [SETTING_CHANNELS] = {{"channels", "N", "channels of an image"}, VALUE_COUNT},
    [SETTING_TOKENIZER] = {{"tokenizer", "basic_english|wordpiece|clip_bpe|unigram|bare_unigram|piece_bpe",
                            "how raw text becomes ids"},
                           VALUE_CHOICE},
    [SETTING_VOCABULARY] = {{"vocabulary", "FILE", "vocab.txt, token-to-id JSON or tokenizer.json"},
                            VALUE_PATH},
    [SETTING_LOWERCASE] = {{"lowercase", "no|yes", "lower the case; WordPiece also strips accents"},
                           VALUE_CHOICE},
    [SETTING_PAD_TO] = {{"pad_to", "N|none", "length that raw text is padded to, as in training"},
                        VALUE_LENGTH},
    [SETTING_PAD_ID] = {{"pad_id", "ID", "the id that pads"}, VALUE_INDEX},
    [SETTING_MASK_PADDING] = {{"mask_padding", "yes|no", "hide padding from attention"}, VALUE_CHOICE},
    [SETTING_EOS_ID] = {{"eos_id", "ID", "the id that ends a text, where the embedding is taken there"},
                        VALUE_INDEX},
    [SETTING_VOCAB_SIZE] = {{"vocab_size", "N", "rows of the token embedding"}, VALUE_COUNT},
    [SETTING_MAX_TOKENS] = {{"max_tokens", "N", "most ids in a text"}, VALUE_INDEX},
    [SETTING_MODE] = {{"mode", "gaussian|embedded_gaussian|dot_product|concatenation|softmax",
                       "a non-local block's pairwise function"},
                      VALUE_CHOICE},
    [SETTING_SCALE] = {{"scale", "X|sqrt", "what its scores are multiplied by"}, VALUE_SCORE_SCALE},
    [SETTING_POOL] = {{"pool", "none|N|TxHxW", "the window that pools its keys"}, VALUE_WINDOW},
};

/* Hugging Face's names, and those of PyTorch's and timm's constructors. */
static const struct {
    const char *name;
    setting_id id;
} other_names[] = {
    {"num_attention_heads", SETTING_HEADS},
    {"num_heads", SETTING_HEADS},
    {"nhead", SETTING_HEADS},
    {"img_size", SETTING_IMAGE_SIZE},
    {"resample", SETTING_FILTER},
    {"rescale_factor", SETTING_RESCALE},
    {"image_mean", SETTING_MEAN},
    {"image_std", SETTING_STD},
    {"vocab_file", SETTING_VOCABULARY},
    {"do_lower_case", SETTING_LOWERCASE},
    {"pad_token_id", SETTING_PAD_ID},
    {"eos_token_id", SETTING_EOS_ID},
    {"id2label", SETTING_LABELS},
    {"problem_type", SETTING_SCORING},
    {"layer_norm_eps", SETTING_NORM_EPS},
    {"hidden_act", SETTING_ACTIVATION},
    {"hidden_size", SETTING_DIM},
    {"embed_dim", SETTING_DIM},
    {"num_hidden_layers", SETTING_DEPTH},
    {"intermediate_size", SETTING_MLP_DIM},
    {"num_channels", SETTING_CHANNELS},
    {"max_position_embeddings", SETTING_MAX_TOKENS},
    {"num_labels", SETTING_CLASSES},
    {"num_classes", SETTING_CLASSES},
    {"instantiation", SETTING_MODE},
    {"pool_size", SETTING_POOL},
};

setting_id setting_named(const char *name) {
    for (setting_id id = 0; id < SETTING_COUNT; id++)
        if (same_word(name, setting_name(id)))
            return id;
    for (size_t i = 0; i < COUNT_OF(other_names); i++)
        if (same_word(name, other_names[i].name))
            return other_names[i].id;
    return SETTING_COUNT;
}

bool setting_belongs_to(setting_id id, tower_id tower) {
    if (id < 2 * TOWER_SETTING_COUNT)
        return id / TOWER_SETTING_COUNT == tower;
    return tower == TOWER_TEXT ? id >= SETTING_TOKENIZER && id <= SETTING_MAX_TOKENS
                               : id >= SETTING_IMAGE_SIZE && id <= SETTING_CHANNELS;
}
