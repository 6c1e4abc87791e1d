#include "hub/cli/command.h"

#define CONNECTOR(name) extern const ConnectorType name##_connector;
#include "hub/cli/connectors.def"
#undef CONNECTOR

const ConnectorType *const connector_types[] = {
#define CONNECTOR(name) &name##_connector,
#include "hub/cli/connectors.def"
    NULL,
};
