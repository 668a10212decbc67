// The API's docs, in Swagger UI.

import { currentKey } from "./key.js";
import { BASE, address, callForJson, showTrouble } from "./server.js";

try {
  const spec = await callForJson(address("openapi.json"));
  spec.servers = [{ url: BASE.href.slice(0, -1) }];
  const swagger = SwaggerUIBundle({
    spec,
    dom_id: "#view",
    validatorUrl: null,
    defaultModelsExpandDepth: 0,
    onComplete: () => currentKey() && swagger.preauthorizeApiKey("key", currentKey()),
  });
} catch (error) {
  showTrouble(`The docs could not be loaded. ${error.message}`);
}
