# The builder folds constants through the evaluator, whose math is written with the builder.
aiec_layer(ir PARTS eval trap USES aiec_support aiec_runtime_element m)
aiec_layer(ir/opt PARTS contraction loop recurrence USES aiec_ir)
aiec_layer(ir/schedule USES aiec_ir)
