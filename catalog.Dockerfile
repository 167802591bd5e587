FROM scratch
COPY catalog/configs /configs
LABEL operators.operatorframework.io.index.configs.v1=/configs
USER 65532:65532
