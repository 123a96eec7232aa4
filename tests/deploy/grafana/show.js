// What a panel would show, as far as @grafana/data (the global `grafana`) decides it.
// The first half stands in for what the Grafana application sets up around that library.

const theme = grafana.createTheme();

grafana.standardTransformersRegistry.setInit(() =>
  [...new Set(Object.values(grafana.standardTransformers))].map((transformer) => ({
    id: transformer.id,
    name: transformer.name,
    transformation: async () => transformer,
  })),
);

const fieldConfigRegistry = new grafana.FieldConfigOptionsRegistry(() =>
  Object.entries({
    unit: grafana.stringOverrideProcessor,
    noValue: grafana.stringOverrideProcessor,
    min: grafana.numberOverrideProcessor,
    max: grafana.numberOverrideProcessor,
    links: grafana.dataLinksOverrideProcessor,
    mappings: grafana.valueMappingsOverrideProcessor,
    thresholds: grafana.thresholdsOverrideProcessor,
    color: grafana.identityOverrideProcessor,
    "custom.cellOptions": grafana.identityOverrideProcessor,
  }).map(([id, process]) => ({
    id,
    name: id,
    path: id.replace("custom.", ""),
    isCustom: id.startsWith("custom."),
    process,
    shouldApply: () => true,
  })),
);

// The Prometheus data source, for the format "table": a frame per query, with a column per label.
function tableFrame(refId, results, several) {
  const labels = [...new Set(results.flatMap((each) => Object.keys(each.metric)))].sort();
  const column = (name, type, of) => ({ name, type, values: results.map(of) });
  return grafana.createDataFrame({
    refId,
    fields: [
      column("Time", "time", (each) => each.value[0] * 1000),
      ...labels.map((label) => column(label, "string", (each) => each.metric[label] ?? "")),
      column(several ? `Value #${refId}` : "Value", "number", (each) => Number(each.value[1])),
    ],
  });
}

// For other formats: a frame per series, named by the legend.
function seriesFrame({ refId, legendFormat }, result) {
  const samples = result.values ?? [result.value];
  return grafana.createDataFrame({
    refId,
    fields: [
      { name: "Time", type: "time", values: samples.map(([time]) => time * 1000) },
      {
        name: "Value",
        type: "number",
        labels: result.metric,
        config: { displayNameFromDS: grafana.renderLegendFormat(legendFormat, result.metric) },
        values: samples.map(([, value]) => Number(value)),
      },
    ],
  });
}

const hex = (colour) => grafana.colorManipulator.asHexString(colour).toLowerCase();

function shown(display) {
  return {
    text: grafana.formattedValueToString(display),
    colour: display.color ? hex(display.color) : null,
  };
}

function table(panel, frames) {
  return frames.map((frame) => {
    const titles = frame.fields.map((field) => grafana.getFieldDisplayName(field, frame, frames));
    const [{ displayName, desc }] = panel.options.sortBy;
    const { fields, length } = grafana.sortDataFrame(frame, titles.indexOf(displayName), desc);
    return {
      columns: titles,
      links: titles.filter((_, index) => fields[index].config.links?.length),
      rows: Array.from({ length }, (_, row) =>
        fields.map((field, index) => {
          const cell = shown(frame.fields[index].display(field.values[row]));
          const coloured = field.config.custom?.cellOptions?.type === "color-text";
          return coloured ? cell : { ...cell, colour: null };
        }),
      ),
    };
  });
}

// The figures of a stat or bar gauge; for a graph, the end of each line.
function figures(panel, data, replaceVariables) {
  const reduceOptions = panel.options.reduceOptions ?? { calcs: ["lastNotNull"] };
  const { fieldConfig } = panel;
  return grafana
    .getFieldDisplayValues({ data, reduceOptions, fieldConfig, replaceVariables, theme })
    .map(({ display }) => ({ name: display.title, ...shown(display) }));
}

// `replies` has the `result` of a Prometheus reply for each of the panel's queries.
window.show = async (panel, replies) => {
  // The library passes over what it does not know, and a person would see no effect.
  const transformations = panel.transformations ?? [];
  transformations.forEach(({ id }) => grafana.standardTransformersRegistry.get(id));
  for (const { matcher, properties } of panel.fieldConfig.overrides ?? []) {
    grafana.fieldMatchers.get(matcher.id);
    properties.forEach(({ id }) => fieldConfigRegistry.get(id));
  }

  const frames = panel.targets.flatMap((target, index) =>
    target.format === "table"
      ? [tableFrame(target.refId, replies[index], panel.targets.length > 1)]
      : replies[index].map((result) => seriesFrame(target, result)),
  );
  const transformed = await new Promise((next, error) =>
    grafana.transformDataFrame(transformations, frames).subscribe({ next, error }),
  );
  const replaceVariables = (text) => text;
  const data = grafana.applyFieldOverrides({
    data: transformed,
    fieldConfig: panel.fieldConfig,
    fieldConfigRegistry,
    replaceVariables,
    theme,
  });
  return panel.type === "table" ? table(panel, data) : figures(panel, data, replaceVariables);
};

window.colour = (name) => hex(theme.visualization.getColorByName(name));
