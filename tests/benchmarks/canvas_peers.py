"""Other Qt node editors, each as a bare view at its defaults, behind one set of methods."""

import json

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QFrame

from tests.benchmarks.canvas_graph import HEIGHT, OUTLETS, SUBTITLES, TITLES, WIDTH


class Canvas:
    """Adapter defaults for a plain QGraphicsView. Peers show the subtitle as the input label."""

    view = None
    undo = None

    def show(self):
        view = self.view
        view.setFrameShape(QFrame.NoFrame)
        view.setHorizontalScrollBarPolicy(Qt.ScrollBarAlwaysOff)
        view.setVerticalScrollBarPolicy(Qt.ScrollBarAlwaysOff)
        view.setTransformationAnchor(view.ViewportAnchor.AnchorViewCenter)
        view.setGeometry(0, 0, WIDTH, HEIGHT)
        view.show()

    def make_room(self):
        """Gives the view its size, where a window around it decides that."""

    def own_rows(self, stopwatch):
        return ()

    def look_at(self, x, y, zoom):
        self.view.setSceneRect(-2000, -2000, 12000, 8000)
        self.view.resetTransform()
        self.view.scale(zoom, zoom)
        self.view.centerOn(x, y)

    def pan(self, pixels):
        bar = self.view.horizontalScrollBar()
        bar.setValue(bar.value() + pixels)

    def zoom(self, factor):
        self.view.scale(factor, factor)

    def select(self, indexes):
        self.view.items()[0].scene().clearSelection()
        items = self.node_items()
        for i in indexes:
            items[i].setSelected(True)


class NodeGraphQtCanvas(Canvas):
    def __init__(self):
        import NodeGraphQt

        def node_class(outs):
            def init(node):
                NodeGraphQt.BaseNode.__init__(node)
                node.add_input(SUBTITLES[outs], multi_input=True)
                for name in OUTLETS[:outs]:
                    node.add_output(name)

            return type(
                f"N{outs}",
                (NodeGraphQt.BaseNode,),
                {"__identifier__": "b", "NODE_NAME": f"N{outs}", "__init__": init},
            )

        self.graph = NodeGraphQt.NodeGraph()
        self.graph.register_nodes([node_class(outs) for outs in TITLES])
        self.view = self.graph.viewer()

    def document(self, g):
        return {
            "nodes": {
                str(i): {"type_": f"b.N{n['outs']}", "name": n["title"], "pos": [n["x"], n["y"]]}
                for i, n in enumerate(g["nodes"])
            },
            "connections": [
                {"out": [str(s), OUTLETS[o]], "in": [str(t), g["nodes"][t]["subtitle"]]}
                for s, o, t in g["edges"]
            ],
        }

    def load(self, path):
        self.graph.load_session(str(path))

    def counts(self):
        return len(self.graph.all_nodes()), len(self.view.all_pipes())

    def node_items(self):
        return [node.view for node in self.graph.all_nodes()]

    def look_at(self, x, y, zoom):
        w, h = WIDTH / zoom, HEIGHT / zoom
        self.view.set_scene_rect([x - w / 2, y - h / 2, w, h])

    def pan(self, pixels):
        self.view._set_viewer_pan(pixels / self.view.transform().m11(), 0)

    def delete_all(self):
        self.graph.select_all()
        self.graph.delete_nodes(self.graph.selected_nodes())

    def undo(self):
        self.graph.undo_stack().undo()


class QtPyNodeEditorCanvas(Canvas):
    """Has no undo, so only its delete is timed. Patched to allow several edges into one input."""

    def __init__(self):
        import qtpynodeeditor as ne

        connect = ne.Connection.__init__

        def connect_many(connection, port_a, port_b, **kwargs):
            existing, port_b._connections = port_b._connections, []
            connect(connection, port_a, port_b, **kwargs)
            port_b._connections = existing

        ne.Connection.__init__ = connect_many

        registry = ne.DataModelRegistry()
        for outs in TITLES:
            registry.register_model(
                type(
                    f"N{outs}",
                    (ne.NodeDataModel,),
                    {
                        "num_ports": {"input": 1, "output": outs},
                        "data_type": ne.NodeDataType("flow", "flow"),
                        "caption_visible": True,
                        "port_caption_visible": True,
                        "port_caption": {
                            "input": {0: SUBTITLES[outs]},
                            "output": dict(enumerate(OUTLETS[:outs])),
                        },
                        "restore": lambda model, doc: setattr(model, "caption", doc["title"]),
                    },
                ),
                category="b",
            )
        self.scene = ne.FlowScene(registry=registry)
        self.view = ne.FlowView(self.scene)

    def document(self, g):
        return {
            "nodes": [
                {
                    "id": str(i),
                    "model": {"name": f"N{n['outs']}", "title": n["title"]},
                    "position": {"x": n["x"], "y": n["y"]},
                }
                for i, n in enumerate(g["nodes"])
            ],
            "connections": [
                {"out_id": str(s), "out_index": o, "in_id": str(t), "in_index": 0} for s, o, t in g["edges"]
            ],
        }

    def load(self, path):
        self.scene.load(str(path))

    def counts(self):
        return len(self.scene.nodes), len(self.scene.connections)

    def node_items(self):
        return [node.graphics_object for node in self.scene.nodes.values()]

    def delete_all(self):
        for item in self.node_items():
            item.setSelected(True)
        self.view.delete_selected()


class RyvenCanvas(Canvas):
    """Ryven's canvas library, in its "fast" performance mode with animations off.

    Patched in its favour: stock add_node() scans and repaints the whole scene per node
    (through clear_selection), so a 500-node load into a visible view takes minutes.
    """

    def __init__(self):
        import ryvencore_qt as rc
        from ryvencore import NodeInputType, NodeOutputType

        self.gui = rc.SessionGUI(None)
        self.gui.design.set_flow_theme(name="pure dark")
        self.gui.design.set_performance_mode("fast")
        self.gui.design.set_animations_enabled(False)
        self.classes = {
            outs: type(
                f"N{outs}",
                (rc.Node,),
                {
                    "title": TITLES[outs],
                    "init_inputs": [NodeInputType(SUBTITLES[outs], type_="exec")],
                    "init_outputs": [NodeOutputType(name, type_="exec") for name in OUTLETS[:outs]],
                },
            )
            for outs in TITLES
        }
        self.gui.core_session.register_node_types(list(self.classes.values()))
        self.flow = self.gui.core_session.create_flow("bench")
        self.view = self.gui.flow_views[self.flow]
        self.view.clear_selection = self.view.scene().clearSelection

    def document(self, g):
        return g

    def load(self, path):
        g = json.loads(path.read_text())  # built through the API, not from a Ryven project file
        self.nodes = [self.flow.create_node(self.classes[n["outs"]]) for n in g["nodes"]]
        for item, n in zip(self.node_items(), g["nodes"], strict=True):
            item.setPos(n["x"] + 90, n["y"] + 50)
        for s, o, t in g["edges"]:
            self.flow.connect_nodes(self.nodes[s].outputs[o], self.nodes[t].inputs[0], silent=True)

    def counts(self):
        return len(self.view.node_items), len(self.view.connection_items)

    def node_items(self):
        return [self.view.node_items[node] for node in self.nodes]

    def select(self, indexes):
        items = self.node_items()
        self.view.select_items([items[i] for i in indexes])

    def delete_all(self):
        self.view.select_all()
        self.view.remove_selected_components__cmd()

    def undo(self):
        self.view._undo_stack.undo()


PEERS = {"NodeGraphQt": NodeGraphQtCanvas, "qtpynodeeditor": QtPyNodeEditorCanvas, "Ryven": RyvenCanvas}
