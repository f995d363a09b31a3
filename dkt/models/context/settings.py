"""The settings of `dkt-context`."""

from pydantic import Field

from dkt.models import base


class ContextSettings(base.Settings):
    units: int = Field(96, ge=1, le=4096, description="Size of the LSTM.")
    embedding: int = Field(32, ge=1, le=1024, description="Size of a skill's or an item's embedding.")
    item_answers: int = Field(50, ge=1, description="Training answers that an item needs to have its own embedding.")
    dropout: float = Field(0.3, ge=0, lt=1, description="Share of the LSTM's output that training drops.")
    learning_rate: float = Field(0.004, gt=0, description="AdamW's learning rate; less is used on small data.")
    weight_decay: float = Field(0.1, ge=0, description="AdamW's weight decay.")
    steadiness: float = Field(2.0, ge=0, description="Penalty on mastery moving against a result.")
    epochs: int = Field(12, ge=1, description="Most passes over the training answers. The best one is kept.")
    patience: int | None = Field(
        2, ge=1, description="Stop after this many epochs that gain under 0.0001 of validation loss."
    )
    window: int | None = Field(None, ge=1, description="Start a student's state anew after this many answers.")
