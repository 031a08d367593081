"""Speech to text: pretrained recognisers, decoding with language models, and harvesting."""
